package blackbox

import (
	"net/http"
	"strings"
	"testing"

	"indexer/test/rig"
)

func TestWhoMayCallWhat(t *testing.T) {
	const passes, asks, off = 0, http.StatusUnauthorized, http.StatusForbidden
	// The statuses are for a caller without the token: if there is none, if there is one, and if Maestro's routes are exempt.
	routes := map[string][3]int{
		"GET /health": {}, "GET /ready": {}, "GET /api-docs": {}, "GET /api-docs/openapi.yaml": {},
		"GET /": {}, "GET /console/main.js": {}, "GET /metrics": {},
		"GET /status": {passes, asks, asks},
		"DELETE /index/repository/collab/study/S/analysis/A":           {passes, asks, passes},
		"POST /index/repository/collab":                                {passes, asks, passes},
		"POST /INDEX/repository/collab/organization/S/":                {passes, asks, passes},
		"DELETE /index/repository/collab/organization/S/id/A":          {passes, asks, passes},
		"POST /index/repository/collab?prune=false":                    {passes, asks, passes},
		"POST /index/repository/collab?Prune=YES":                      {off, asks, asks},
		"POST /index/repository/collab/organization/S?prune=1&wait=no": {off, asks, asks},
		"GET /jobs":                       {passes, asks, asks},
		"GET /Jobs/none":                  {passes, asks, asks},
		"DELETE /jobs/none":               {passes, asks, asks},
		"POST /verify/repository/collab":  {passes, asks, asks},
		"POST /topics/none":               {passes, asks, asks},
		"POST /rebuild/repository/collab": {off, asks, asks},
		"GET /dead-letters":               {off, asks, asks},
		"POST /dead-letters/replay":       {off, asks, asks},
	}
	for n, name := range []string{"no token", "a token", "open index routes"} {
		t.Run(name, func(t *testing.T) {
			r := rig.New(t)
			if n > 0 {
				r.Set("SERVER_API_TOKEN_FILE", r.File("token-secret\r\n"))
			}
			if n > 1 {
				r.Set("SERVER_OPEN_INDEX_ROUTES", "true")
			}
			p := r.Start()
			want(t, "the start-up warning", strings.Contains(p.Log(), "MAESTRO_SERVER_API_TOKEN is not set"), n == 0)
			refusal := func(route string, header ...string) int {
				method, path, _ := strings.Cut(route, " ")
				status, reply := p.Call(method, path, "", header...)
				if status != asks && status != off {
					return passes
				}
				if status == off && len(header) == 0 {
					wantText(t, reply, "MAESTRO_SERVER_API_TOKEN")
				}
				return status
			}
			for route, statuses := range routes {
				want(t, route, refusal(route), statuses[n])
				for _, wrong := range []string{"Bearer token-secre", "Basic token-secret", "token-secret", "Bearer"} {
					want(t, route+" with "+wrong, refusal(route, "Authorization", wrong), statuses[n])
				}
				if n > 0 {
					want(t, route+" with the token", refusal(route, "Authorization", "bearer  token-secret"), passes)
				}
				if !strings.HasPrefix(route, "GET") {
					want(t, route+" from another site", refusal(route, "Authorization", "Bearer token-secret", "Sec-Fetch-Site", "cross-site"), off)
					want(t, route+" from another origin", refusal(route, "Authorization", "Bearer token-secret", "Origin", "https://example.org"), off)
				}
			}
			want(t, "a write from the service's own page", refusal("POST /verify/repository/collab", "Authorization", "Bearer token-secret", "Origin", p.URL), passes)
			wantNoText(t, p.Log(), "token-secret")
		})
	}
}
