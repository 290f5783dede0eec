package server

import (
	"context"
	"net/http"

	"bisectd/internal/api"
)

func (s *Server) tokenRoutes() {
	route(s, api.Read, operation("GET /session", "get-session", "Say whom this token stands for, and where people reach the server"),
		func(ctx context.Context, _ *struct{}) (*reply[api.Session], error) {
			return answer(s.as(ctx).Session(ctx))
		})
	route(s, api.Administer, operation("GET /tokens", "list-tokens", "List the tokens, without their secrets"),
		func(ctx context.Context, _ *struct{}) (*reply[api.Page[api.Token]], error) {
			tokens, err := s.as(ctx).Tokens(ctx)
			return answer(api.Page[api.Token]{Items: tokens}, err)
		})
	create := operation("POST /tokens", "create-token", "Make a token; its secret is shown only here")
	create.DefaultStatus = http.StatusCreated
	route(s, api.Administer, create, func(ctx context.Context, in *struct{ Body api.NewToken }) (*reply[api.Token], error) {
		return answer(s.as(ctx).CreateToken(ctx, in.Body))
	})
	route(s, api.Administer, operation("DELETE /tokens/{name}", "revoke-token", "Revoke a token"),
		func(ctx context.Context, in *named) (*struct{}, error) {
			return nil, s.as(ctx).RevokeToken(ctx, in.Name)
		})
}
