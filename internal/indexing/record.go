package indexing

// A Record is one state of a Song analysis, a Lyric record or what a pipeline has made of a message.
type Record struct {
	ID           string
	Organization string
	State        State
	// Documents are what the index should hold for a Live record. For a removed
	// one they are, without bodies, those that it is known to have had.
	Documents []Document
	// Fault says why the record is Unusable, or which part of a Live one is.
	Fault error
}

// BatchBytes is the Size of records at which a batch should be applied. The size
// of their JSON is no measure: each file document repeats its analysis.
const BatchBytes = 8 << 20

// Size returns the bytes of the record's documents.
func (r Record) Size() (size int) {
	for _, doc := range r.Documents {
		size += len(doc.Body)
	}
	return size
}

// ShortID returns the id for a log. That of an Unusable record may have any length.
func (r Record) ShortID() string { return r.ID[:min(len(r.ID), maxNameBytes)] }

// wanted returns the documents that the index should hold.
func (r Record) wanted() []Document {
	if r.State != Live {
		return nil
	}
	return r.Documents
}

// A Document is one entry of an index. Its Body is a JSON object, and read-only.
type Document struct {
	ID   string
	Body []byte
}

// State says whether a record belongs in the index.
type State uint8

const (
	// Live records are indexed.
	Live State = iota
	// Withdrawn records exist, but are unpublished, suppressed, invalid or excluded.
	Withdrawn
	// Deleted records are gone, by the repository's own word.
	Deleted
	// Unusable records could not be read, so their documents stay as they are.
	Unusable
)

// Removed reports whether a record in this state must have no documents.
func (s State) Removed() bool { return s == Withdrawn || s == Deleted }

// An Update is what a message, a call or a job wants done about one record.
type Update struct {
	Record
	Kind  Kind
	Stamp Stamp
	// Undated is set when the stamp only places the update in its partition.
	Undated bool
	// Offset is that of its Kafka message, if it has one.
	Offset int64
	// Doubt is a warning that the sender may have meant something else. It holds no record contents.
	Doubt string
}

// Kind says where an update's state comes from, and so what to do when the
// index already holds a higher stamp.
type Kind uint8

const (
	// Event carries the record's state. A withdrawal that loses to a higher
	// stamp, or an undated event that does, is settled by asking the repository.
	Event Kind = iota
	// Notice is an event that only names its record, which is then fetched.
	Notice
	// Request asks for the record as the repository has it now. It takes effect
	// whatever stamp the index holds.
	Request
	// Removal is an operator's order to remove the record. It always takes
	// effect, and the repository is not asked.
	Removal
	// Listing is a record read by a job. It yields to any higher stamp.
	Listing
	// Hint is an event of a nested record, or a message that its pipeline ignores. It changes no document by itself.
	Hint
)

// Outdates reports whether an update calls for a Refresh of its organization,
// since it may have changed documents that it does not name.
func (u Update) Outdates(layout Layout) bool {
	return layout.Nests && u.Kind != Removal && u.Kind != Listing
}

// NewRequest returns the update that indexes one record from its repository.
func NewRequest(organization, id string) Update {
	return Update{Kind: Request, Record: Record{ID: id, Organization: organization}}
}

// NewRemoval returns the update that removes one record from the index.
func NewRemoval(organization, id string) Update {
	return Update{Kind: Removal, Record: Record{ID: id, Organization: organization, State: Withdrawn}}
}

// A Result is the outcome of one Update.
type Result struct {
	Status Status
	// State is the state that was applied, which a fetch may have supplied.
	State State
	// Err says why the update Failed, or was Noted as a misfit. Repeating it would not help.
	Err error
	// Swept counts the leftover documents that were deleted beside an Indexed record.
	Swept int
}

// Status is what became of an update.
type Status string

const (
	// Indexed means that the record's documents are written.
	Indexed Status = "indexed"
	// Removed means that the record had documents, and has none now.
	Removed Status = "removed"
	// Absent means that the record was to be removed, and had no document.
	Absent Status = "absent"
	// Superseded means that the index holds a newer state of the record.
	Superseded Status = "superseded"
	// Noted means that the update was a Hint, or a misfit that its pipeline skips.
	Noted Status = "noted"
	// Failed means that the update, or a part of it, could not be applied.
	Failed Status = "failed"
)

// fail keeps the first cause, which is the one that the others follow from.
func (r *Result) fail(err error) {
	if r.Status != Failed {
		r.Status, r.Err = Failed, err
	}
}

func (r *Result) supersede() {
	if r.Status != Failed {
		r.Status = Superseded
	}
}
