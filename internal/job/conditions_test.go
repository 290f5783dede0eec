package job

import (
	"reflect"
	"slices"
	"testing"
)

// A new key of Work fails this until it is a condition, or is listed as none.
func TestEveryKeyOfWhatRunsIsAConditionOrSaidNotToBe(t *testing.T) {
	none := []string{
		"overlay", "patch", // Their content counts, by way of files.
		"sparse",                          // It counts by way of sparse_patterns.
		"metric_pattern", "infra_pattern", // Earlier logs are read again.
		"secret", "artifacts", "retries", "build_timeout", "setup_timeout", "teardown_timeout", "repo_token", "deploy_key", "unconfined", "refs",
	}
	for _, key := range slices.DeleteFunc(slices.Clone(Keys()), func(k Key) bool { return k.Part != "Work" }) {
		spec := Default()
		switch field := reflect.ValueOf(&spec).Elem().FieldByIndex(key.index); field.Kind() {
		case reflect.String:
			field.SetString("other")
		case reflect.Bool:
			field.SetBool(true)
		case reflect.Slice:
			field.Set(reflect.MakeSlice(field.Type(), 1, 1))
		default:
			field.SetInt(7)
		}
		if counts := spec.Conditions("", nil).Hash() != Default().Conditions("", nil).Hash(); counts == slices.Contains(none, key.Name) {
			t.Errorf("%s keeps runs from being pooled: %v", key.Name, counts)
		}
	}
}
