package httpapi

import (
	"errors"
	"net/http"
	"strings"

	"github.com/gin-gonic/gin"

	"indexer/internal/config"
)

// Access says who may call the routes.
type Access struct {
	// Token is empty if there is none.
	Token config.Secret
	// OpenIndexRoutes exempts Maestro's routes from it.
	OpenIndexRoutes bool
	// SampleData opens the privileged routes although there is no token.
	SampleData bool
}

// A level says what a route, or an option of one, asks of its caller.
type level uint8

const (
	// maestro is ordinary, unless Maestro's routes are exempt.
	maestro level = iota
	// ordinary needs the token if there is one.
	ordinary
	// privileged shows records or deletes in bulk, so it is off without a token.
	privileged
)

var (
	errNoToken    = errors.New("this is off until the service has a token; set MAESTRO_SERVER_API_TOKEN")
	errWrongToken = errors.New("send the service's token as 'Authorization: Bearer <token>'")
)

func (a Access) admit(c *gin.Context, needs level) error {
	switch {
	case a.Token == "" && needs == privileged && !a.SampleData:
		return refuse(http.StatusForbidden, errNoToken)
	case a.Token == "", needs == maestro && a.OpenIndexRoutes:
		return nil
	}
	scheme, token, _ := strings.Cut(c.GetHeader("Authorization"), " ")
	if a.Token.Is(strings.TrimSpace(token)) && strings.EqualFold(scheme, "Bearer") {
		return nil
	}
	c.Header("WWW-Authenticate", "Bearer")
	return refuse(http.StatusUnauthorized, errWrongToken)
}

func (a Access) guard(needs level) gin.HandlerFunc {
	return func(c *gin.Context) {
		if err := a.admit(c, needs); err != nil {
			c.AbortWithStatusJSON(failure(err))
		}
	}
}

// sameOrigin keeps a page of another site from writing through its visitor's browser.
func sameOrigin() gin.HandlerFunc {
	protection := http.NewCrossOriginProtection()
	return func(c *gin.Context) {
		if err := protection.Check(c.Request); err != nil {
			c.AbortWithStatusJSON(failure(refuse(http.StatusForbidden, err)))
		}
	}
}
