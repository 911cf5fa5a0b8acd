package clickhouse

import (
	"errors"
	"regexp"
	"strings"

	"indexer/internal/indexing"
)

// These match the errors with which a user's constraint, default or view refuses a value. Any other is
// waited out, since a function can also fail for want of memory, or of a dictionary's source.
var (
	ofRows = regexp.MustCompile(`^(VIOLATED_CONSTRAINT|CANNOT_PARSE_\w+|CANNOT_CONVERT_TYPE|CANNOT_INSERT_NULL_IN_ORDINARY_COLUMN|ILLEGAL_DIVISION|` +
		`FUNCTION_THROW_IF_VALUE_IS_NON_ZERO|DECIMAL_OVERFLOW|ARGUMENT_OUT_OF_BOUND|VALUE_IS_OUT_OF_RANGE_OF_DATA_TYPE|TOO_LARGE_STRING_SIZE|UNKNOWN_ELEMENT_OF_ENUM)$`)
	// Outside a function, these are about the insert as a whole.
	ofArguments = regexp.MustCompile(`^(INCORRECT_DATA|BAD_ARGUMENTS|ATTEMPT_TO_READ_AFTER_EOF|CANNOT_READ_\w+_FROM_TEXT|CANNOT_COMPILE_REGEXP|SIZES_OF_ARRAYS_DONT_MATCH)$`)
)

// rowFault returns nil unless an error is that of some row.
//
// A view fails after its table has taken the rows, so the search for the row that it means stores some
// again. The other choice is to leave the whole batch out of the view, which would lose the good rows.
func rowFault(err error) error {
	e, is := errors.AsType[*exception](err)
	switch ofValue := is && (ofRows.MatchString(e.name) || e.inFunction && ofArguments.MatchString(e.name)); {
	case !is:
	case ofValue && e.inView:
		return indexing.Faultf("a materialized view refuses the row with %s; the table itself may hold it, and copies of the rows that came with it", e.name)
	case ofValue:
		return indexing.Faultf("the table refuses the row with %s", e.name)
	case e.name == "SIZES_OF_ARRAYS_DONT_MATCH":
		return indexing.Faultf("the arrays of one object differ in length, for which the table needs the setting share_nested_offsets = 0")
	case e.name == "QUERY_IS_TOO_LARGE" || strings.Contains(e.text, "Max query size exceeded"):
		return misfit("its new columns would take the table's definition past ClickHouse's max_query_size")
	}
	return nil
}

// outdated reports whether an insert has failed, before any row was stored, because its table is not as it was read.
func outdated(err error) bool {
	e, is := errors.AsType[*exception](err)
	return is && !e.inFunction && !e.inView && isException(e, "UNKNOWN_TABLE", "INCORRECT_DATA")
}
