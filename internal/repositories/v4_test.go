package repositories_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"indexer/internal/config"
	"indexer/internal/repositories/song"
	"indexer/test/rig"
)

// v4Documents returns the documents of an analysis, by id, with a repository that is like the one in v4's own tests.
func v4Documents(t *testing.T, mode config.Word, analysis string) map[string]string {
	t.Helper()
	repo := config.Repository{Name: "collaboratory", BaseURL: config.URL{Text: "##COLLAB_REPO_URL##"}}
	repo.Song.V4Code, repo.Song.Organization, repo.Song.Country = "collab", "ICGC", "CA"
	repo.Song.IndexingMode, repo.Song.DocumentFormat, repo.Song.IndexableStudyStates = mode, config.FormatV4, config.Words{"PUBLISHED"}
	updates, err := song.New(repo, config.Exclusions{}).Decode(gjson.Parse(`{"state":"PUBLISHED","analysis":` + analysis + `}`))
	if err != nil {
		t.Fatal(err)
	}
	docs := map[string]string{}
	for _, u := range updates {
		for _, doc := range u.Documents {
			docs[doc.ID] = string(doc.Body)
		}
	}
	return docs
}

// Maestro's test data is under the AGPL, so it is read where it lies beside the checkout.
func TestTheDocumentsOfMaestroV4sOwnTests(t *testing.T) {
	read := func(name string) string {
		text, err := os.ReadFile("../../../shared/samples/maestro-v4/" + name + ".json")
		if errors.Is(err, fs.ErrNotExist) {
			t.Skip("Maestro v4's test data is not there")
		} else if err != nil {
			t.Fatal(err)
		}
		// The expected documents have a string in places, and v4 writes a number.
		return strings.ReplaceAll(gjson.GetBytes(text, "@ugly").Raw, `"analysis_version":"1"`, `"analysis_version":1`)
	}
	for _, c := range []struct {
		input    string
		mode     config.Word
		expected []string
	}{
		{"PEME-CA.study", config.FileMode, []string{"doc0", "doc1"}},
		{"CRAM-TEST.analysis", config.FileMode, []string{"cram.doc0"}},
		{"TEST-CA.analysis", config.AnalysisMode, []string{"analysis-centric-doc0"}},
	} {
		docs := v4Documents(t, c.mode, read(c.input))
		if len(docs) != len(c.expected) {
			t.Errorf("%s gives %d documents, want %d", c.input, len(docs), len(c.expected))
		}
		for _, name := range c.expected {
			rig.WantJSON(t, docs[gjson.Get(read(name), "[object_id,analysis_id].0").Str], read(name))
		}
	}
	several := read("TEST-CA.analysis.multi-donor")
	doc := gjson.Parse(v4Documents(t, config.AnalysisMode, several)["EGAZ00001254368"])
	rig.WantJSON(t, doc.Get("donors.#.specimens.#.samples.#.sample_id|@flatten:{\"deep\":true}").Raw, gjson.Get(several, "samples.#.sampleId").Raw)
}

func filesNamed(names ...string) string {
	for i, name := range names {
		names[i] = fmt.Sprintf(`{"objectId":%q,"fileName":%[1]q}`, name)
	}
	return `{"analysisId":"A","files":[` + strings.Join(names, ",") + `]}`
}

func TestV4PairsIndexFilesByName(t *testing.T) {
	got := map[string]string{}
	for id, doc := range v4Documents(t, config.FileMode, filesNamed(
		"a.BAM", "A.bam.BAI", "b.cram", "b.cram.crai", "c.vcf.gz", "c.vcf.gz.idx", "c.vcf.gz.tbi", "d.vcf", "d.vcf.tcg",
		"alone.bam", "alone.bai", "meta.XML.zip", "reads.fastq", "reads.fastq.idx",
	)) {
		got[id] = gjson.Get(doc, "file.index_file.[object_id,file_type]").Raw
	}
	want := `map[a.BAM:["A.bam.BAI","BAI"] alone.bam:[] b.cram:["b.cram.crai","CRAI"] c.vcf.gz:["c.vcf.gz.tbi","TBI"] d.vcf:["d.vcf.tcg"] d.vcf.tcg:[] reads.fastq:[]]`
	if fmt.Sprint(got) != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestV4RegroupsSamplesByDonorWithOrWithoutSongsIDs(t *testing.T) {
	doc := v4Documents(t, config.AnalysisMode, `{"analysisId":"A","samples":[
		{"sampleId":"1","specimen":{"specimenId":"P1"},"donor":{"donorId":"D1","info":{"age":4}}},
		{"submitterSampleId":"2","specimen":{"submitterSpecimenId":"p"},"donor":{"submitterDonorId":"d"}},
		{"sampleId":"3","specimen":{"specimenId":"P2"},"donor":{"donorId":"D1"}},
		{"submitterSampleId":"4","specimen":{"submitterSpecimenId":"p"},"donor":{"submitterDonorId":"e"}},
		{"sampleId":"5","sampleType":null,"specimen":{"specimenId":"P1"},"donor":{"donorId":"D1"}}]}`)["A"]
	rig.WantJSON(t, gjson.Get(doc, "donors").Raw, `[
		{"donor_id":"D1","age":4,"specimens":[
			{"specimen_id":"P1","samples":[{"sample_id":"1"},{"sample_id":"5"}]},{"specimen_id":"P2","samples":[{"sample_id":"3"}]}]},
		{"submitter_donor_id":"d","specimens":[{"submitter_specimen_id":"p","samples":[{"submitter_sample_id":"2"}]}]},
		{"submitter_donor_id":"e","specimens":[{"submitter_specimen_id":"p","samples":[{"submitter_sample_id":"4"}]}]}]`)
}

func TestV4LiftsNothingOverItsOwnFields(t *testing.T) {
	doc := v4Documents(t, config.FileMode, `{"analysisId":"A","studyId":"S","analysis_id":"other","myField":9007199254740993,
		"files":[{"objectId":"f","fileName":"n","info":{"object_id":"other","analysis":1,"name":"other","a\"b":1.0}}]}`)["f"]
	rig.WantJSON(t, doc, `{"object_id":"f","study_id":"S","name":"other","a\"b":1.0,"donors":[],
		"analysis":{"analysis_id":"A","myField":9007199254740993},
		"file":{"name":"n","object_id":"other","analysis":1,"a\"b":1.0},
		"repositories":[{"code":"collab","organization":"ICGC","name":"collaboratory","type":"S3","country":"CA","url":"##COLLAB_REPO_URL##"}]}`)
}
