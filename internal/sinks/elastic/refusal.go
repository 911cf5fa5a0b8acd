package elastic

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"indexer/internal/indexing"
)

// A refusal is the engine's error for a request, or for one item of a bulk.
type refusal struct {
	status int
	kind   string
	// reason may quote a document.
	reason string
}

// refusalOf reads an answer or a bulk item. One from a proxy has only its status.
func refusalOf(status int, body []byte) *refusal {
	cause := gjson.GetBytes(body, "error")
	r := &refusal{status: status, kind: cause.Get("type").Str, reason: cause.Get("reason").Str}
	for inner := cause.Get("caused_by"); inner.Get("reason").Str != ""; inner = inner.Get("caused_by") {
		r.reason += ": " + inner.Get("reason").Str
	}
	return r
}

// Error gives the reason only where it is known to be about the index or the login.
func (r *refusal) Error() string {
	text := strings.TrimSpace(fmt.Sprintf("the engine answered %d %s", r.status, r.kind))
	switch {
	case r.status == http.StatusUnauthorized:
		return text + ": the login is missing or refused"
	case strings.HasPrefix(r.reason, onlyCreates):
		return text + ": it is a data stream, which only a pipeline with OPERATION=create can write to"
	case r.ofIndex() && r.reason != "":
		return text + ": " + r.reason
	}
	return text
}

// Is tells a missing privilege from a block, which is a 403 too. A refusal
// without a kind is an access policy's, in front of the engine.
func (r *refusal) Is(target error) bool {
	return target == indexing.ErrForbidden && r.status == http.StatusForbidden && (r.kind == "security_exception" || r.kind == "")
}

const onlyCreates = "only write ops with an op_type of create"

// The kinds of error, and the words in an illegal_argument_exception, that
// concern the index or the cluster whatever the document.
var (
	indexKinds = []string{
		"cluster_block_exception", "index_closed_exception", "index_not_found_exception", "invalid_index_name_exception",
		"routing_missing_exception", "security_exception", "validation_exception", "circuit_breaking_exception",
		"unavailable_shards_exception", "search_phase_execution_exception", "index_create_block_exception",
	}
	indexReasons = regexp.MustCompile(`^(no write index is defined|pipeline with id|` + onlyCreates + `|alias \[.*\] has more than one|Validation Failed)`)
)

func (r *refusal) ofIndex() bool {
	return slices.Contains(indexKinds, r.kind) || r.kind == "illegal_argument_exception" && indexReasons.MatchString(r.reason)
}

var namedField = regexp.MustCompile(`^(?:\[\d+:\d+\] )?(?:failed to parse field|object mapping for|mapper|mapping set to strict, dynamic introduction of) \[([^\]]{1,200})\]`)

var (
	// misfit includes those illegal arguments that are a type that cannot change, a field too many or a term too long.
	misfit = regexp.MustCompile(`^\w*(mapp|parsing)|^illegal_argument_exception .*(?i:mapp|limit of|immense term)`)
	// undated is no misfit: it is true of every record or of none, so skipping them would skip the topic.
	undated = regexp.MustCompile(`data stream timestamp field \[.*\] is missing|must contain a single-valued timestamp field`)
)

// fault returns a document's rejection, with the words that may quote it kept for its dead letter.
func (r *refusal) fault() error {
	cause := r.kind
	if match := namedField.FindStringSubmatch(r.reason); match != nil {
		cause += fmt.Sprintf(": field %q does not fit the mapping", match[1])
	}
	if undated.MatchString(r.reason) {
		return &indexing.Fault{Cause: cause + ": a data stream needs a timestamp field, which METADATA_TIMESTAMP_FIELD can supply", Detail: r.reason}
	}
	return &indexing.Fault{Cause: cause, Detail: r.reason, Misfit: misfit.MatchString(r.kind + " " + r.reason)}
}

func hasStatus(err error, status int) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.status == status
}

func hasKind(err error, kind string) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.kind == kind
}

func indexMissing(err error) bool { return hasKind(err, "index_not_found_exception") }
