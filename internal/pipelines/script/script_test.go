package script_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"indexer/internal/indexing"
	"indexer/internal/pipelines/script"
)

var meta = script.Meta{
	Topic: "t", Partition: 2, Offset: 7, Timestamp: 1700000000000, Key: []byte("clé"),
	Headers: []script.Header{{Name: "h", Value: []byte("first")}, {Name: "h", Value: []byte("last")}, {Name: "none"}},
}

func compile(t testing.TB, source string) *script.Script {
	t.Helper()
	s, err := script.Compile("the transform", source)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestTheResultIsTheLastExpressionOrThatOfTransform(t *testing.T) {
	for source, want := range map[string]string{
		`({...arg, b: 2})`:                                                       `{"a":1,"b":2}`,
		`const r = [arg, arg]; r;;`:                                              `[{"a":1},{"a":1}]`,
		`if (arg.a) { [] } else { arg }`:                                         `[]`,
		`function transform(p, m) { return {p, op: m.kafka.op} }`:                `{"p":{"a":1},"op":"index"}`,
		`"use strict"; function transform(p) { return p };`:                      `{"a":1}`,
		`const t = {}; t.x = {wrong: 1}; const transform = (p) => p`:             `{"a":1}`,
		`transform = (p) => p`:                                                   `{"a":1}`,
		"function transform(p) { return p }\r\n[transform(arg), {}]":             `[{"a":1},{}]`,
		`const {key, headers, ...rest} = meta.kafka; rest`:                       `{"op":"index","topic":"t","partition":2,"offset":7,"timestamp":1700000000000}`,
		`[decodeUtf8(meta.kafka.key), meta.kafka.key.length]`:                    `["clé",4]`,
		`[decodeUtf8(meta.kafka.headers.h.subarray(1)), meta.kafka.headers]`:     `["ast",{"h":"bGFzdA==","none":null}]`,
		`({d: new Date(0), u: undefined, f() {}, n: NaN, l: [undefined, , -0]})`: `{"d":"1970-01-01T00:00:00.000Z","n":null,"l":[null,null,0]}`,
		`[typeof require, typeof fetch, typeof process, typeof setTimeout]`:      `["undefined","undefined","undefined","undefined"]`,
		`class E extends Error { constructor() { super("m"); this.name = "E" } } arg.valueOf = 2; [String(new E()), arg]`: `["E: m",{"a":1,"valueOf":2}]`,
		`"use strict"; [(function () { return this })() === undefined]`:                                                   `[true]`,
		`var escape = 1; [escape, [3, 1].sort(), "a-b".replace(/-/g, "+"), new Map([[1, 2]]).get(1)]`:                     `[1,[1,3],"a+b",2]`,
		`const t = {}; function transform(p) { return t } t.x = 2`:                                                        `{"x":2}`,
		`(p, m) => [p, m.kafka.offset]`:                                                                  `[{"a":1},7]`,
		`twice(arg); function twice(p) { return [p, p] }`:                                                `[{"a":1},{"a":1}]`,
		`[{_id: arg.none, inner: {_id: undefined}}, new String("s"), new Number(1), new Boolean(false)]`: `[{"_id":null,"inner":{}},"s",1,false]`,
		`({_id: undefined})`: `{"_id":null}`,
		`function transform() { return {t: 1} } const C = {}; Object.freeze(C)`:                  `{"t":1}`,
		`function transform(p) { return p.kids?.map(transform) ?? p } let c; c = {}`:             `{"a":1}`,
		`const transform = (p) => p; if (typeof module === "object") module.exports = transform`: `{"a":1}`,
		`[arg, 1n].map(transform); function transform(p) { return {p} }`:                         `[{"p":{"a":1}},{"p":1}]`,
		`undefined`: ``,
	} {
		if got, err := compile(t, source).Transform([]byte(`{"a":1}`), meta); string(got) != want || err != nil {
			t.Errorf("%s gives %s and %v, want %s", source, got, err, want)
		}
	}
}

func TestAPayloadPassesThroughUnchanged(t *testing.T) {
	const payload = `{"z":9007199254740993,"y":-123456789012345678901234567890,"x":0.1,"__proto__":{"a":[]},"toString":1,"constructor":null,"é\"\n":"😀\u0000","n":null,"t":true}`
	if got, err := compile(t, `({...arg})`).Transform([]byte(payload), meta); string(got) != payload {
		t.Errorf("got %s and %v", got, err)
	}
}

func TestNothingOutlivesARecord(t *testing.T) {
	s := compile(t, `
		const of = Object.getPrototypeOf;
		const places = [
			globalThis, of(globalThis), this, Function("return this")(), Math, JSON, decodeUtf8, Object.prototype, Object.prototype.toString,
			Object.getOwnPropertyDescriptor(Object.prototype, "valueOf").set, Array.prototype, Array.prototype[Symbol.unscopables], of(Uint8Array.prototype),
			of([].keys()), of(of([].keys())), of(new Map().keys()), of(new Set().keys()), of(""[Symbol.iterator]()), of("".matchAll(/x/g)),
			of(function* () {}), of(function* () {}).prototype, of(async () => {}), of(class {}), /x/g, ((text) => text)`+"`x`"+`, meta.kafka, meta.kafka.key, transform,
		];
		const seen = [places.flatMap((place, n) => (place.mark ? [n] : [])), typeof implicit, typeof hoisted, typeof evaluated, meta.kafka.key[0]];
		for (const place of places) place.mark = 1;
		var hoisted = implicit = meta.kafka.key[0] = 1;
		(0, eval)("var evaluated = 1");
		Promise.resolve().then(() => { globalThis.mark = 1 });
		Object.prototype.toString = decodeUtf8 = null;
		function transform() {}
		transform();
		[...seen, String({}), typeof decodeUtf8]`)
	for range 3 * runtime.GOMAXPROCS(0) {
		if got, err := s.Transform(nil, meta); string(got) != `[[],"undefined","undefined","undefined",99,"[object Object]","function"]` {
			t.Fatalf("got %s and %v", got, err)
		}
	}
}

func TestARecordAfterAFailureStartsAfresh(t *testing.T) {
	s := compile(t, `const f = () => f(); if (arg === 1) { Promise.resolve().then(() => { globalThis.mark = 1 }); f() } if (arg === 2) throw 1; ({toJSON: () => [typeof mark]})`)
	for n := range 6 * runtime.GOMAXPROCS(0) {
		if got, err := s.Transform(fmt.Append(nil, n%3), meta); (err == nil) != (n%3 == 0) || err == nil && string(got) != `["undefined"]` {
			t.Fatalf("record %d gives %s and %v", n, got, err)
		}
	}
}

func TestAScriptThatFailsGivesAFaultThatQuotesNoRecord(t *testing.T) {
	for source, want := range map[string]string{
		"\nthrow new Error(arg.a)":                                                "threw at line 2: Error: secret",
		"function transform(p) {\n\n return p.b.c }":                              "threw at line 3: TypeError",
		`throw {toString() { for (;;); }}`:                                        "ran for over 1s",
		`decodeUtf8(new Uint8Array([255]))`:                                       "not UTF-8",
		`decodeUtf8(arg.a)`:                                                       "needs bytes",
		`for (;;) try { for (;;); } catch {}`:                                     "ran for over 1s at line 1",
		`function transform() { for (;;); }`:                                      "ran for over 1s",
		`({get a() { for (;;); }})`:                                               "ran for over 1s",
		`try { /^(?=a)(a+)+$/.test("a".repeat(60) + "b") } finally { for (;;); }`: "ran for over 1s",
		`function f() { f() } f()`:                                                "nested over 1000 calls",
		`({a: new Set([1])})`:                                                     "holds a Set or a Map",
		`({a: new Map([[1, 2]])})`:                                                "holds a Set or a Map",
		`const a = {}; a.a = a; a`:                                                "holds itself",
		`Array(20).fill(new Uint8Array(1e6))`:                                     "is over 16 MiB",
		`async function transform(p) { return p }`:                                "cannot be async",
	} {
		t.Run(source, func(t *testing.T) {
			t.Parallel()
			_, err := compile(t, source).Transform([]byte(`{"a":"secret"}`), meta)
			fault, is := errors.AsType[*indexing.Fault](err)
			if !is || !strings.Contains(fault.Cause+": "+fault.Detail, want) || strings.Contains(fault.Cause, "secret") {
				t.Errorf("the error is %#v, want %q", err, want)
			}
		})
	}
}

// It runs alone, since the limit is on the whole heap.
func TestAScriptThatHoardsMemoryIsStopped(t *testing.T) {
	_, err := compile(t, `const all = []; for (;;) all.push(new ArrayBuffer(16 << 20))`).Transform(nil, meta)
	if !strings.Contains(fmt.Sprint(err), "took over 256 MiB") {
		t.Errorf("the error is %v", err)
	}
}

func TestAScriptThatCannotWorkIsRefused(t *testing.T) {
	for source, want := range map[string]string{
		"\r\n\r\nconst = 1": "at line 3, column 7", "let a;\nlet a": "at line 2, column 5", "\n\nreturn arg": "at line 3", "} const a = 1; {": "at line 1, column 1",
		"{...arg}": "as in ({...arg})", "function Transform(p) { return p }": "has no result", "arg.site = {}": "has no result", "const r = arg": "has no result",
	} {
		if _, err := script.Compile("", source); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q gives %v, want %s", source, err, want)
		}
	}
}

func TestAMemberThatWasAssignedLastDoesNotPassForTheRecord(t *testing.T) {
	for _, form := range []string{
		"if (arg.a) { %s }", "if (!arg.a) arg; else %s", "for (const k of [1]) %s", "for (const k in arg) { %s; continue }", "all: for (let i = 0; i < 1; i++) %s",
		"while (!arg.site) %s", "do %s; while (false)", "try { %s } finally {}", "try { arg.b.c } catch { %s }", "switch (arg.a) { case 1: %s; break; default: arg }",
		"arg.a && (%s)", "arg.a ? %s : arg", "0, %s",
	} {
		source := fmt.Sprintf(form, "arg.site = {}")
		if _, err := script.Compile("", source); !strings.Contains(fmt.Sprint(err), "has no result") {
			t.Errorf("%s gives %v", source, err)
		}
		source = fmt.Sprintf(form, "(arg.site = {}, arg)")
		if got, err := compile(t, source).Transform([]byte(`{"a":1}`), meta); string(got) != `{"a":1,"site":{}}` {
			t.Errorf("%s gives %s and %v", source, got, err)
		}
	}
}

func TestNoSourceMapIsRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), "map")
	if err := os.WriteFile(path, []byte("no source map"), 0o600); err != nil {
		t.Fatal(err)
	}
	comment := "//# sourceMappingURL=file://" + path
	if got, err := compile(t, fmt.Sprintf("eval(%q)\n%s", "[]\n"+comment, comment)).Transform(nil, meta); string(got) != "[]" {
		t.Errorf("got %s and %v", got, err)
	}
}

func TestAnExpressionGivesBytes(t *testing.T) {
	for source, want := range map[string][]byte{
		`record.id`: []byte("é"), `record.n // a number`: []byte("5"), `{n: record.n}`: []byte(`{"n":5}`), `meta.kafka.key`: []byte("clé"),
		`""`: {}, `null`: nil, `record.missing`: nil,
	} {
		s, err := script.CompileExpression("SINK_KEY", source)
		if err != nil {
			t.Fatal(err)
		}
		if got, null, err := s.Bytes([]byte(`{"id":"é","n":5}`), meta); string(got) != string(want) || null != (source == "null") || (got == nil) != (want == nil) || err != nil {
			t.Errorf("%s gives %#v and %v, want %#v", source, got, err, want)
		}
	}
}

func BenchmarkSpread(b *testing.B) {
	s := compile(b, `function transform(p, m) { return {...p, _id: decodeUtf8(new Uint8Array(m.kafka.key))} } const r = transform(arg, meta); r`)
	payload := []byte(`{"action":"insert","categoryAlias":"donor","categoryId":3,"systemId":"0123456789ABCDEFGHIJK","organization":"ORG-01","entityName":"donor",` +
		`"isValid":true,"data":{"submitter_donor_id":"DO00000001","age":21,"sex":"Male","site":"Breast","status":"Alive","code":"C01.1","enrolled":"2025-02-02","weight":51.5}}`)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := s.Transform(payload, script.Meta{Key: []byte("0123456789ABCDEFGHIJK")}); err != nil {
			b.Fatal(err)
		}
	}
}
