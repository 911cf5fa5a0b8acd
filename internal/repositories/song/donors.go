package song

import (
	"cmp"

	"github.com/tidwall/gjson"

	"indexer/internal/rawjson"
)

// A level is one of the three of v4's donors tree.
type level struct {
	// within is the member of a Song sample that describes this level, or "" for the sample itself.
	within string
	// fields pairs Song's names with v4's. The first two identify: from 5.3 on, Song may have only the submitter's id.
	fields [][2]string
	// children is the key of the next level.
	children string
}

var levels = []level{
	{"donor", [][2]string{{"donorId", "donor_id"}, {"submitterDonorId", "submitter_donor_id"}, {"gender", "gender"}}, "specimens"},
	{"specimen", [][2]string{
		{"specimenId", "specimen_id"}, {"submitterSpecimenId", "submitter_specimen_id"}, {"specimenType", "specimen_type"},
		{"specimenTissueSource", "specimen_tissue_source"}, {"tumourNormalDesignation", "tumour_normal_designation"},
	}, "samples"},
	{"", [][2]string{
		{"sampleId", "sample_id"}, {"submitterSampleId", "submitter_sample_id"}, {"sampleType", "sample_type"},
		{"matchedNormalSubmitterSampleId", "matched_normal_submitter_sample_id"},
	}, ""},
}

// donorsOf turns Song's samples, which each repeat their specimen and donor, into donors that hold specimens that hold samples.
func donorsOf(samples gjson.Result) string { return tree(samples.Array(), levels) }

func tree(samples []gjson.Result, levels []level) string {
	type node struct {
		object  rawjson.Object
		info    gjson.Result
		samples []gjson.Result
	}
	here := levels[0]
	var nodes []*node
	byID := map[string]*node{}
	for _, sample := range samples {
		id, object, info := here.read(sample)
		if byID[id] == nil || here.children == "" {
			byID[id] = &node{object: object, info: info}
			nodes = append(nodes, byID[id])
		}
		byID[id].samples = append(byID[id].samples, sample)
	}
	elements := make([]string, len(nodes))
	for i, n := range nodes {
		if here.children != "" {
			n.object = n.object.Raw(here.children, tree(n.samples, levels[1:]))
		}
		elements[i] = string(lift(n.info, n.object))
	}
	return array(elements)
}

// read opens an object with what a sample says of this level.
func (l level) read(sample gjson.Result) (id string, object rawjson.Object, info gjson.Result) {
	source := sample
	if l.within != "" {
		source = gjson.Result{}
		rawjson.Pick(sample, rawjson.Field{Name: l.within, Value: &source})
	}
	values := make([]gjson.Result, len(l.fields))
	wanted := []rawjson.Field{{Name: "info", Value: &info}}
	for i, names := range l.fields {
		wanted = append(wanted, rawjson.Field{Name: names[0], Value: &values[i]})
	}
	rawjson.Pick(source, wanted...)
	object = rawjson.Open(len(source.Raw))
	for i, names := range l.fields {
		object = object.Value(names[1], values[i])
	}
	return cmp.Or(rawjson.Text(values[0]), rawjson.Text(values[1]), source.Raw), object, info
}
