package job

import (
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestAnEditKeepsASecretOnlyForItsHost(t *testing.T) {
	env := func(variables string) string { return `"env": [` + variables + `]` }
	repo := func(url string) string { return `"repo": "` + url + `"` }
	hook := func(url, rest string) string { return `"webhook_url": "` + url + `", ` + rest }
	pod := func(value string) string {
		return `"pod_template": {"spec": {"containers": [{"env": [{"name": "DB", "value": "` + value + `"}]}]}}`
	}
	db, login, token := env(`"DB=postgres://app:pw@db1/app"`), repo("https://ci:pw@one.test/r"), "ghp_0123456789abcdefghij"
	bearer := hook("https://one.test/a", `"webhook_header": ["Authorization: Bearer pw"]`)
	// The last is what is saved, or a part of the refusal.
	for _, c := range [][3]string{
		{db, env(`"DB=postgres://app:***@db1/other?ssl=1"`), env(`"DB=postgres://app:pw@db1/other?ssl=1"`)},
		{db, env(`"URL=postgres://app:***@db1/app"`), env(`"URL=postgres://app:pw@db1/app"`)},
		{db, env(`"DB=postgres://app:new@db2/app"`), env(`"DB=postgres://app:new@db2/app"`)},
		{db, env(`"DB=***", "BANNER=*** hi ***"`), env(`"DB=postgres://app:pw@db1/app", "BANNER=*** hi ***"`)},
		{db, env(`"DB=postgres://app:***@db2/app"`), "another host"},
		{db, env(`"DB=postgres://app:***@db1:6000/app"`), "another host"},
		{db, env(`"URL=postgres://app:***@db2/app"`), "no saved secret"},
		{env(`"DB=pg://pg:pg@db1/a"`), env(`"DB=***://***:***@db1/b"`), env(`"DB=pg://pg:pg@db1/b"`)},
		{env(`"A_TOKEN=a", "B_TOKEN=b"`), env(`"B_TOKEN=***", "A_TOKEN=***"`), env(`"B_TOKEN=b", "A_TOKEN=a"`)},
		{env(`"A_TOKEN=a"`), env(`"B_TOKEN=***"`), "no saved secret"},
		{pod("pg://a:pw@db1/a"), pod("pg://a:***@db1/b"), pod("pg://a:pw@db1/b")},
		{pod("pg://a:pw@db1/a"), pod("pg://a:***@db2/a"), "another host"},

		{login, repo("https://ci@one.test/moved"), repo("https://ci:pw@one.test/moved")},
		{login, repo("https://bot:***@one.test/r"), repo("https://bot:pw@one.test/r")},
		{login, repo("https://ci@two.test/r"), "another host"},
		{login, repo("https://ci:***@two.test/r"), "another host"},
		{login, repo("http://ci@one.test/r"), "another host"},
		{login, repo("https://ci:new@two.test/r"), repo("https://ci:new@two.test/r")},
		{login, repo("https://ci:@two.test/r"), repo("https://ci@two.test/r")},
		{login, repo("https://two.test/r"), repo("https://two.test/r")},
		{login, repo("ssh://git@one.test/r"), repo("ssh://git@one.test/r")},
		{repo("https://" + token + "@one.test/r"), repo("https://one.test/moved"), repo("https://" + token + "@one.test/moved")},
		{repo("https://" + token + "@one.test/r"), repo("https://two.test/r"), "start it with https://:@"},
		{repo("https://" + token + "@one.test/r"), repo("https://:@two.test/r"), repo("https://two.test/r")},
		{repo("/r"), repo("https://ci:***@one.test/r"), "no saved secret"},

		{bearer, hook("https://one.test/b", `"webhook_header": ["Authorization: Token ***"]`), hook("https://one.test/b", `"webhook_header": ["Authorization: Token pw"]`)},
		{bearer, hook("https://two.test/a", `"webhook_header": ["Authorization: Bearer ***"]`), "another host"},
		{bearer, hook("https://one.test/a", `"webhook_header": ["X-Key: ***"]`), "no saved secret"},
		{hook("https://one.test/?a_token=a&b_token=b", db), hook("https://one.test/?b_token=***&a_token=***", db), hook("https://one.test/?b_token=b&a_token=a", db)},
		{hook("https://one.test/?token=a", db), hook("https://two.test/?token=***", db), "another host"},
		{hook("https://one.test/", `"webhook_body": "token=a"`), hook("https://two.test/", `"webhook_body": "token=***"`), "another host"},
		{`"notify": ["https://one.test/hook"]`, `"notify": ["https://two.test/***123456"]`, "give the whole address"},
		{db, `"deploy_key": "***"`, "no saved secret"},
	} {
		spec := func(keys string) Spec {
			decoded, err := Decode([]byte("{" + keys + "}"))
			if err != nil {
				t.Fatal(keys, err)
			}
			return decoded
		}
		got, err := spec(c[1]).Unmasked(spec(c[0]))
		if refused := !strings.HasPrefix(c[2], `"`); refused && (err == nil || !strings.Contains(err.Error(), c[2])) ||
			!refused && (err != nil || !reflect.DeepEqual(got, spec(c[2]))) {
			t.Errorf("%s over %s gives %s, %v; want %s", c[1], c[0], got.Overrides(), err, c[2])
		}
	}
}

func TestLogsMaskLikelySecretsAndNoSwitches(t *testing.T) {
	for variable, masked := range map[string]bool{
		"DB_PASS=hunter2": true, "MYSQL_PWD=hunter2": true, "DBPASS=hunter2": true, "SMTP_PW=hunter2": true, "SIGNING_KEY=hunter2": true,
		"DSN=host=db password=hunter2 port=1": true, "DSN=Server=db;Pwd=hunter2;": true,
		"PWD=hunter2": false, "BYPASS=hunter2": false, "SORT_KEY=hunter2": false, "MULTI_PASS=2": false, "SHOULD_PASS=false": false,
	} {
		spec := Spec{Work: Work{Env: []string{variable}}}
		if secrets := spec.Secrets(); slices.Contains(secrets, "hunter2") != masked || !masked && len(secrets) > 0 {
			t.Errorf("of %s, logs mask %q", variable, secrets)
		}
		if got := spec.Conditions("", nil).Env; !slices.Equal(got, spec.Env) {
			t.Errorf("stored runs with %s are no longer found: the conditions hold %q", variable, got)
		}
	}
}
