package auth_test

import (
	"errors"
	"log/slog"
	"testing"

	"bisectd/internal/api"
	"bisectd/internal/service/auth"
	"bisectd/internal/store"
	"bisectd/internal/store/postgres/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func open(t *testing.T) auth.Tokens {
	db, err := store.Open(t.Context(), store.Options{URL: pgtest.Database(t), Log: slog.New(slog.DiscardHandler)})
	check(t, err)
	t.Cleanup(db.Close)
	return auth.Tokens{Store: db}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestASessionEndsWithItsTokenOrBySigningOut(t *testing.T) {
	ctx, tokens := t.Context(), open(t)
	token, err := tokens.Create(ctx, api.NewToken{Name: "ci", Role: "operate"}, "the test")
	check(t, err)
	left, err := tokens.SignIn(ctx, token.Secret)
	check(t, err)
	kept, err := tokens.SignIn(ctx, token.Secret+"\n")
	check(t, err)

	check(t, tokens.SignOut(ctx, left))
	if who, err := tokens.IdentifySession(ctx, left); !errors.Is(err, api.ErrUnknownToken) {
		t.Errorf("a session that was left stands for %v, %v", who, err)
	}
	if who, err := tokens.IdentifySession(ctx, kept); err != nil || who != (api.Caller{Name: "ci", Role: api.Operate}) {
		t.Errorf("the other session stands for %v, %v", who, err)
	}

	check(t, tokens.Revoke(ctx, "ci"))
	if who, err := tokens.IdentifySession(ctx, kept); !errors.Is(err, api.ErrUnknownToken) {
		t.Errorf("a revoked token's session stands for %v, %v", who, err)
	}
	if _, err := tokens.SignIn(ctx, token.Secret); !errors.Is(err, api.ErrUnknownToken) {
		t.Errorf("signing in with a revoked token gave %v", err)
	}
}

func TestNoTokenIsNotTheFixedOneWhereThatIsUnset(t *testing.T) {
	tokens := open(t)
	if who, err := tokens.Identify(t.Context(), ""); !errors.Is(err, api.ErrUnknownToken) {
		t.Errorf("no token stands for %v, %v", who, err)
	}
	tokens.Fixed = "from-the-environment"
	if who, err := tokens.Identify(t.Context(), tokens.Fixed); err != nil || who.Role != api.Administer {
		t.Errorf("the fixed token stands for %v, %v", who, err)
	}
}

func TestABadNameOrRoleMakesNoToken(t *testing.T) {
	tokens := open(t)
	for _, wanted := range []api.NewToken{{Role: "read"}, {Name: "BISECTD_TOKEN", Role: "read"}, {Name: "ci"}, {Name: "ci", Role: "admin"}} {
		if _, err := tokens.Create(t.Context(), wanted, "the test"); err == nil {
			t.Errorf("%+v was accepted", wanted)
		}
	}
	if stored, err := tokens.List(t.Context()); len(stored) > 0 || err != nil {
		t.Errorf("stored are %v, %v", stored, err)
	}
}
