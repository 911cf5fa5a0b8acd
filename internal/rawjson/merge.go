package rawjson

import "github.com/tidwall/gjson"

// Merge lays one object over another, as the engines' partial update does: objects
// are merged member by member, and any other value, null included, replaces.
func Merge(under, over []byte) []byte {
	return merge(make([]byte, 0, len(under)+len(over)), Parse(under), Parse(over))
}

func merge(text []byte, under, over gjson.Result) []byte {
	if !under.IsObject() || !over.IsObject() {
		return append(text, over.Raw...)
	}
	text = append(text, '{')
	empty, rest := len(text), over.Map()
	open := func(key gjson.Result) []byte {
		if len(text) > empty {
			text = append(text, ',')
		}
		return append(append(text, key.Raw...), ':')
	}
	under.ForEach(func(key, value gjson.Result) bool {
		if newer, both := rest[key.Str]; both {
			text = merge(open(key), value, newer)
			delete(rest, key.Str)
		} else {
			text = append(open(key), value.Raw...)
		}
		return true
	})
	over.ForEach(func(key, value gjson.Result) bool {
		if _, only := rest[key.Str]; only {
			text = append(open(key), value.Raw...)
		}
		return true
	})
	return append(text, '}')
}

// Without returns an object that lacks one member.
func Without(object gjson.Result, name string) gjson.Result {
	rest := Open(len(object.Raw))
	object.ForEach(func(key, value gjson.Result) bool {
		if key.Str != name {
			rest = rest.Member(key, value)
		}
		return true
	})
	return Parse(rest.Close())
}
