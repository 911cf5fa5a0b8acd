//go:build acceptance

package acceptance

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/tidwall/gjson"

	"indexer/internal/config"
	"indexer/test/rig"
)

func same(t *testing.T, want string, values ...any) {
	t.Helper()
	if got := strings.TrimSpace(fmt.Sprintln(values...)); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

// manifests returns rendered objects by kind and name.
func manifests(t *testing.T, rendered string) map[string]gjson.Result {
	objects := map[string]gjson.Result{}
	for text := range strings.SplitSeq(strings.TrimPrefix(rendered, "---"), "\n---\n") {
		asJSON, err := yaml.YAMLToJSON([]byte(text))
		rig.Must(t, err)
		object := gjson.ParseBytes(asJSON)
		objects[object.Get("kind").Str+"/"+object.Get("metadata.name").Str] = object
	}
	return objects
}

// A pod is what a kubelet would make of the Deployment: variables, and files under a root.
type pod struct {
	t    *testing.T
	spec gjson.Result
	vars config.Variables
	root string
}

func podOf(t *testing.T, objects map[string]gjson.Result) pod {
	p := pod{t: t, spec: objects["Deployment/indexer"].Get("spec.template.spec"), vars: config.Variables{}, root: t.TempDir()}
	container := p.spec.Get("containers.0")
	for _, name := range container.Get("envFrom.#.configMapRef.name").Array() {
		for variable, value := range objects["ConfigMap/"+name.Str].Get("data").Map() {
			p.vars[variable] = value.Str
		}
	}
	for _, variable := range container.Get("env").Array() {
		p.vars[variable.Get("name").Str] = variable.Get("value").Str
	}
	rig.Must(t, os.CopyFS(filepath.Join(p.root, "mappings"), os.DirFS(filepath.Join(rig.Root, "mappings")))) // As the image has them.
	for _, mount := range container.Get("volumeMounts").Array() {
		volume, dir := p.spec.Get(`volumes.#(name=="`+mount.Get("name").Str+`")`), filepath.Join(p.root, mount.Get("mountPath").Str)
		rig.Must(t, os.MkdirAll(dir, 0o700))
		for name, content := range objects["ConfigMap/"+volume.Get("configMap.name").Str].Get("data").Map() {
			rig.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(content.Str), 0o600))
		}
		for _, secret := range volume.Get("projected.sources.#.secret").Array() {
			rig.Must(t, os.WriteFile(filepath.Join(dir, secret.Get("items.0.path").Str), secretOf(t, secret.Get("name").Str, secret.Get("items.0.key").Str), 0o600))
		}
	}
	return p
}

// secretOf stands in for the cluster's Secrets. Most hold their own name and key.
func secretOf(t *testing.T, name, key string) []byte {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	switch filepath.Ext(key) {
	case ".crt":
		return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	case ".key":
		private, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
		rig.Must(t, err)
		return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})
	case ".url":
		return []byte("https://hooks.example/" + name)
	}
	return []byte(name + "/" + key + "\n")
}

// load gives the pod's variables to the service's loader, which must have nothing to say.
func (p pod) load() config.Config {
	p.t.Helper()
	for name, value := range p.vars {
		if strings.HasSuffix(name, "_FILE") && strings.HasPrefix(value, "/") {
			p.vars[name] = filepath.Join(p.root, value)
		}
	}
	cfg, warnings, err := config.Load(p.vars)
	if err != nil || len(warnings) > 0 {
		p.t.Fatal(err, warnings)
	}
	return cfg
}

func render(t *testing.T, args ...string) map[string]gjson.Result {
	return manifests(t, run(t, "helm", append([]string{"template", "indexer", "deployments/helm"}, args...)...))
}

func TestTheDefaultsAreRestrictedAndIgnoreTheDependencies(t *testing.T) {
	t.Parallel()
	objects := render(t)
	p := podOf(t, objects)
	same(t, "4 false", len(objects), p.load().Kafka.Enabled())
	rig.WantJSON(t, p.spec.Get("[enableServiceLinks,securityContext.runAsNonRoot,securityContext.seccompProfile.type]").Raw, `[false,true,"RuntimeDefault"]`)
	rig.WantJSON(t, p.spec.Get("containers.0.[livenessProbe.httpGet.path,readinessProbe.httpGet.path,securityContext]").Raw,
		`["/health","/health",{"allowPrivilegeEscalation":false,"readOnlyRootFilesystem":true,"capabilities":{"drop":["ALL"]}}]`)
}

func TestEveryValueReachesTheService(t *testing.T) {
	t.Parallel()
	objects := render(t, "-f", "test/acceptance/testdata/every-value.yaml", "--set-file", "mappings.fromFile=mappings/lyric.json")
	cfg := podOf(t, objects).load()
	engine, kafka, slack, song, lyric := cfg.Elasticsearch, cfg.Kafka, cfg.Notifications.Slack, cfg.Repositories[1], cfg.Repositories[2]
	same(t, "DEBUG s/token true portal-", cfg.LoggingLevel, string(cfg.Server.APIToken), cfg.Server.OpenIndexRoutes, cfg.StateIndexPrefix)
	same(t, "2 true u s/engine 1 true", len(engine.Nodes), engine.Client.Basicauth.Enabled, engine.Client.Basicauth.User, string(engine.Client.Basicauth.Password),
		len(engine.Client.TLS.Config().Certificates), engine.Client.TLS.Config().RootCAs != nil)
	same(t, "[a:1 b:2] g requests requests-dlq true 1 SCRAM-SHA-512 k s/kafka", kafka.Brokers, kafka.GroupID, kafka.IndexRequestTopic, kafka.IndexRequestDLQ,
		kafka.TLS.Enabled, len(kafka.TLS.Config().Certificates), kafka.SASL.Mechanism, kafka.SASL.Username, string(kafka.SASL.Password))
	same(t, "{[S1 S2] [A] [F] [SA] [SP] [007]} true https://hooks.example/slack #portal bot", cfg.ExclusionRules.ByID, slack.Enabled, string(slack.URL), slack.Channel, slack.Username)
	same(t, `Ça: "quoted" $(HOME) {{ .x }} files file_centric s/song 1000000 1s 2m0s 0s 24h0m0s true {events events-dlq} {FILE PUBLISHED,SUPPRESSED O NO V4 north first}`,
		song.Name, song.IndexName, song.IndexAlias, string(song.AuthToken), song.PaginationSize, song.RecordTimeout, song.PageTimeout, song.RetryFor, song.ReconcileEvery,
		song.Prune, song.Kafka, song.Song)
	same(t, `{"mappings":{"dynamic":false}} {12345678 true COMPOUND} true`, string(song.IndexDefinition), lyric.Lyric, bytes.Contains(lyric.IndexDefinition, []byte("systemId")))

	rig.WantJSON(t, objects["Ingress/indexer"].Get("spec.[ingressClassName,tls.0.hosts.0,rules.0.http.paths.0.backend.service.name]").Raw, `["nginx","indexer.example","indexer"]`)
	rig.WantJSON(t, objects["PodDisruptionBudget/indexer"].Get("spec.selector").Raw, objects["Deployment/indexer"].Get("spec.selector").Raw)
	rig.WantJSON(t, objects["ServiceMonitor/indexer"].Get("spec.[selector.matchLabels,endpoints.0.port]").Raw, objects["Service/indexer"].Get("spec.[selector,ports.0.name]").Raw)
}

func TestEveryValueOfAPipelineReachesTheService(t *testing.T) {
	t.Parallel()
	cfg := podOf(t, render(t, "-f", "test/acceptance/testdata/every-pipeline-value.yaml")).load()
	p, m, lab, out := cfg.Pipelines[0], cfg.Pipelines[0].Metadata, cfg.Pipelines[0].Source, cfg.Pipelines[1]
	same(t, "[a:1 b:2] true PLAIN u s/lab own", lab.Brokers, lab.TLS.Config().RootCAs != nil, lab.SASL.Mechanism, lab.SASL.Username, string(lab.SASL.Password), lab.GroupID)
	same(t, "runs false in failed LATEST map[0:120 1:95] 100000 ZSTD AVRO http://registry r s/registry DELETE", p.Name, p.Enabled, p.Topic, p.DLQ, p.StartOffset,
		p.PartitionOffsets, p.BatchSize, p.Compression, p.Format, p.SchemaRegistry.URL.Text, p.SchemaRegistry.Username, string(p.SchemaRegistry.Password), p.Tombstones)
	same(t, `true t k REGEX (\d+) h. BASE64`, m.Enabled, m.TimestampField, m.KeyField, m.KeyFormat, m.KeyPattern.Regexp(), m.HeaderPrefix, m.HeaderEncoding)
	same(t, `runs {"mappings":{"dynamic":false}} KEY UPSERT true`, p.IndexName, string(p.IndexDefinition), p.ID.From(), p.Operation, p.IgnoreMappingErrors)
	same(t, "g-copy KAFKA out [c:3] record.id \"\" map[acks:all max.request.size:2000000] // \"$(HOME)\" {{ .x }}\narg",
		out.Source.GroupID, out.Sink, out.SinkTopic, out.Destination.Brokers, out.SinkKey, out.SinkValue, out.SinkProducerProperties, out.Transform)
}

func TestEveryValueOfTheGatewayReachesTheService(t *testing.T) {
	t.Parallel()
	objects := render(t, "-f", "test/acceptance/testdata/every-ingest-value.yaml")
	p := podOf(t, objects)
	cfg := p.load()
	in, route, ch, archive := cfg.Ingest, cfg.Ingest.Routes[0], cfg.ClickHouse, cfg.Pipelines[0]
	same(t, "7.17.0 64 2 logs-* ELASTICSEARCH,CLICKHOUSE true map[geo.at:geo_point]", in.Version, in.MaxRequestMB, len(in.Routes), route.Index, route.Targets, route.CommonTable, route.SchemaOverrides)
	same(t, "https://clickhouse:8443 logs u s/clickhouse 1 true 50", ch.URL.Text, ch.Database, ch.Username, string(ch.Password),
		len(ch.TLS.Config().Certificates), ch.TLS.Config().RootCAs != nil, ch.MaxColumns)
	same(t, "CLICKHOUSE runs map[lanes:integer[]]", archive.Sink, archive.IndexName, archive.SchemaOverrides)
	rig.WantJSON(t, objects["Service/indexer"].Get("spec.ports.1").Raw, `{"name":"ingest","port":9300,"targetPort":"ingest"}`)
	rig.WantJSON(t, p.spec.Get("containers.0.ports.1").Raw, fmt.Sprintf(`{"name":"ingest","containerPort":%d}`, cfg.IngestServer().Port))
	same(t, "false", podOf(t, render(t, "--set", "ingest=null,clickhouse=null")).load().Ingest.Enabled())
}

func TestAChangedRuleReplacesThePods(t *testing.T) {
	t.Parallel()
	const path = "spec.template.metadata.annotations"
	if before := render(t)["Deployment/indexer"].Get(path).Raw; before == render(t, "--set", "exclusionRules.donor={DO1}")["Deployment/indexer"].Get(path).Raw {
		t.Errorf("the pods' annotations stay %s", before)
	}
}

func TestWrongValuesAreRefusedByName(t *testing.T) {
	t.Parallel()
	for change, named := range map[string]string{
		"repositories[0].baseURL=http://song":      "baseURL",
		"repositories[0].type=lyric":               "lyric",
		"repositories[0].index=Files":              "index",
		"repositories[1].code=collab":              "twice",
		"repositories[0].mapping=mine":             "mine",
		"exclusionRules.donors={DO1}":              "donors",
		"apiToken=in-plain-text":                   "apiToken",
		"elasticsearch.username=u":                 "elasticsearch.password",
		"kafka.sasl.username=u":                    "kafka.sasl.mechanism",
		"kafka.tls.ca.name=s,kafka.tls.ca.key=k":   "kafka.tls.enabled",
		"extraEnv[0].name=MAESTRO_SERVER_PORT":     "service.port",
		"pipelines[0].name=p,pipelines[0].topic=t": "one of index, kafkaSink and clickhouseSink",
		"ingest.enabled=true,apiToken=null":        "ingest.anonymous",
		"pipelines[0].name=p,pipelines[0].topic=t,pipelines[0].index=i,pipelines[0].connection=lab": "lab",
		"pipelines[0].name=p,pipelines[0].topic=t,pipelines[0].clickhouseSink.table=t":              "clickhouse.url",
		"ingress.enabled=true": "ingress.host",
	} {
		out, err := try(t, "helm", "template", "deployments/helm", "-f", "deployments/helm/examples/song-and-lyric.yaml", "--set", change)
		if err == nil {
			t.Errorf("%s is accepted", change)
		}
		wantText(t, out, "Error", named)
	}
}

func TestFalseIsNotTakenForUnset(t *testing.T) {
	t.Parallel()
	p := podOf(t, render(t, "-f", "deployments/helm/examples/song-and-lyric.yaml", "--set", "repositories[1].lyric.validDataOnly=false"))
	same(t, "false", p.vars["MAESTRO_REPOSITORIES_1_LYRIC_VALID_DATA_ONLY"])
}
