package blackbox

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/twmb/franz-go/pkg/kgo"

	"indexer/test/rig"
)

func gzipped(t *testing.T, text string) string {
	var packed bytes.Buffer
	w, err := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	rig.Must(t, err)
	_, err = w.Write([]byte(text))
	rig.Must(t, err)
	rig.Must(t, w.Close())
	return packed.String()
}

func zstandard(t *testing.T, text string) string {
	w, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	rig.Must(t, err)
	return string(w.EncodeAll([]byte(text), nil))
}

func TestACompressedValueIsReadUpToItsLimit(t *testing.T) {
	r := piping(t)
	r.AddPipeline("gzip", 1, "COMPRESSION=gzip", "TRANSFORM="+rig.SpreadTransform)
	r.AddPipeline("zstd", 1, "COMPRESSION=ZSTD", "TRANSFORM="+rig.SpreadTransform)
	r.AddPipeline("none", 1)
	r.Start()
	for name, pack := range map[string]func(*testing.T, string) string{"gzip": gzipped, "zstd": zstandard} {
		whole := pack(t, `{"n":1}`)
		r.Send(name, keyed("a", whole), keyed("b", whole), keyed("b", ""), keyed("cut", whole[:len(whole)-3]), keyed("plain", `{"n":"not compressed"}`),
			keyed("bomb", pack(t, strings.Repeat(" ", 16<<20)+"{}")))
		r.WantIDs(name, "a")
		r.WantLetters(name, "cannot be decompressed", "cannot be decompressed", "the value is over 16 MiB")
	}
	r.Send("none", keyed("", gzipped(t, "{}")), keyed("", zstandard(t, "{}")), keyed("", framed(1, "")))
	r.WantLetters("none", "gzip, which needs MAESTRO_PIPELINES_2_COMPRESSION", "zstd, which needs", "Avro, which needs MAESTRO_PIPELINES_2_FORMAT")
}

func framed(schema byte, body string) string {
	return "\x00\x00\x00\x00" + string([]byte{schema}) + body
}

// newRegistry answers as Confluent's does.
func newRegistry(t *testing.T) *rig.Gate {
	const visit = `{"type":"record","name":"Visit","fields":[
		{"name":"donor","type":"string"}, {"name":"age","type":["null","long"]}, {"name":"site","type":"org.Site"},
		{"name":"at","type":{"type":"long","logicalType":"timestamp-millis"}},
		{"name":"dose","type":{"type":"bytes","logicalType":"decimal","precision":5,"scale":2}}, {"name":"raw","type":"bytes"}]}`
	replies := map[string]string{
		"/schemas/types":            `["AVRO"]`,
		"/schemas/ids/1":            fmt.Sprintf(`{"schema":%q,"references":[{"name":"org.Site","subject":"site","version":3}]}`, visit),
		"/subjects/site/versions/3": fmt.Sprintf(`{"schema":%q}`, `{"type":"enum","name":"Site","namespace":"org","symbols":["LUNG","BREAST"]}`),
		"/schemas/ids/2":            fmt.Sprintf(`{"schema":%q}`, `{"type":"record","name":"Key","fields":[{"name":"z","type":"string"},{"name":"a","type":"int"}]}`),
		"/schemas/ids/3":            `{"schemaType":"PROTOBUF","schema":"syntax = \"proto3\";"}`,
		"/schemas/ids/4":            `{"schema":"\"string\""}`,
	}
	return rig.NewGate(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if user, password, _ := req.BasicAuth(); user+":"+password != "reader:secret" {
			rig.Reply(http.StatusUnauthorized, `{"error_code":401}`)(w, req)
		} else if reply, known := replies[req.URL.Path]; known {
			rig.Reply(http.StatusOK, reply)(w, req)
		} else {
			rig.Reply(http.StatusNotFound, `{"error_code":40403,"message":"Schema not found"}`)(w, req)
		}
	}))
}

func registrySettings(registry *rig.Gate, more ...string) []string {
	return append(more, "SCHEMA_REGISTRY_URL="+registry.URL+"/", "SCHEMA_REGISTRY_USERNAME=reader", "SCHEMA_REGISTRY_PASSWORD=secret")
}

func TestAvroIsReadWithTheRegistrysSchemasAndItsOutageIsWaitedOut(t *testing.T) {
	r, registry := piping(t), newRegistry(t)
	r.AddPipeline("p", 1, registrySettings(registry, "FORMAT=avro", "TRANSFORM="+rig.SpreadTransform)...)
	// Encoded by hand from Avro's specification: "DO1", the union's second branch with 64, the second symbol, 1000 ms, 12.34 and one byte.
	const visit = "\x06DO1" + "\x02\x80\x01" + "\x02" + "\xd0\x0f" + "\x04\x04\xd2" + "\x02\xff"
	registry.Set(rig.Answer(http.StatusNotFound, "a proxy's page"))
	r.Produce("p", keyed("a", framed(1, visit)), keyed("b", framed(1, visit)), keyed("b", ""),
		keyed("x", framed(1, visit[:5])), keyed("x", framed(1, visit+"\x00")), keyed("x", framed(9, visit)), keyed("x", framed(3, visit)), keyed("x", `{"n":1}`))
	p := r.Launch()
	awaitStatus(t, p, `waitingFor.#.name -> ["schema registry of p"]`, `pipelines.0.[state,lag] -> ["waiting",8]`)
	_, out := r.Command("check")
	wantText(t, out, "check MAESTRO_PIPELINES_0_SCHEMA_REGISTRY_URL")
	registry.Set(nil)
	r.Settle("p")
	r.WantIDs("p", "a")
	r.WantDoc("p", "a", `{"donor":"DO1","age":64,"site":"BREAST","at":"1970-01-01T00:00:01Z","dose":12.34,"raw":"/w=="}`)
	r.WantLetters("p", "does not fit its schema, 1", "1 bytes are left over", "the registry does not know (/schemas/ids/9)", "of type PROTOBUF", "not Avro in Confluent's framing")
	want(t, "how often the reference was read", registry.Count("/subjects/"), 1)
	_, out = r.Command("check")
	wantText(t, out, "its schema registry answers")
}

func TestMetadataBecomesFields(t *testing.T) {
	r, registry := piping(t), newRegistry(t)
	cases := []struct {
		name, key, header string
		settings          []string
		want              string
	}{
		{"csv", `"a,b",c`, "v\xff", nil, `"kafka.timestamp":1767607200000,"kafka.key":"a,b","kafka.header.Header-1":"v\ufffd"`},
		{"regex", "site-42/x", "\xe9", []string{
			"METADATA_KEY_FORMAT=regex", `METADATA_KEY_PATTERN=-(\d+)/(x)`, "METADATA_HEADER_ENCODING=iso-8859-1",
			"METADATA_TIMESTAMP_FIELD=at", "METADATA_KEY_FIELD=k", "METADATA_HEADER_PREFIX=h_",
		}, `"at":1767607200000,"k":"42","h_Header-1":"é"`},
		{"json", ` {"z": 9007199254740993, "a": 1}`, "\x00v", []string{"METADATA_KEY_FORMAT=json", "METADATA_HEADER_ENCODING=UTF-16", "METADATA_TIMESTAMP_FIELD=n"},
			`"kafka.key":9007199254740993,"kafka.header.Header-1":"v"`},
		{"avro", framed(2, "\x04k1\x02"), "\xff", registrySettings(registry, "METADATA_KEY_FORMAT=avro", "METADATA_HEADER_ENCODING=base64", "ID=key"),
			`"kafka.timestamp":1767607200000,"kafka.key":"k1","kafka.header.Header-1":"/w=="`},
	}
	for _, c := range cases {
		r.AddPipeline(c.name, 1, append([]string{"METADATA_ENABLED=true", "ID=field:n"}, c.settings...)...)
		r.Produce(c.name, &kgo.Record{
			Key: []byte(c.key), Value: []byte(`{"n":1}`), Timestamp: time.UnixMilli(1767607200000),
			Headers: []kgo.RecordHeader{{Key: "Header-1", Value: []byte("overridden")}, {Key: "Header-1", Value: []byte(c.header)}, {Key: "null"}},
		})
	}
	r.Start()
	for _, c := range cases {
		r.Settle(c.name)
		r.WantDoc(c.name, map[bool]string{true: `{"z":"k1","a":1}`, false: "1"}[c.name == "avro"], `{"n":1,`+c.want+`}`)
		r.Send(c.name, keyed("\xff", `{"n":2}`), keyed("", `{"n":3}`))
	}
	r.WantLetters("csv", "check MAESTRO_PIPELINES_0_METADATA_KEY_FORMAT")
	wantValues(t, r.Docs("csv"), `kafka\.key`, "a,b", "")
	r.Send("regex", keyed("other", `{"n":2}`))
	r.WantLetters("regex", "not UTF-8", "does not match MAESTRO_PIPELINES_1_METADATA_KEY_PATTERN")
	r.Send("avro", keyed(framed(4, "\x0aplain"), `{}`))
	r.WantIDs("avro", `{"z":"k1","a":1}`, "plain")
}
