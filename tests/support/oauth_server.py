"""An OAuth 2 server built on oauthlib, which demands PKCE and takes each refresh token once."""

import base64
from types import SimpleNamespace

from oauthlib.oauth2 import RequestValidator, WebApplicationServer

from tests.support.model import Raw
from tests.support.receiver import Receiver, Then

CLIENT_SECRET = "client-secret-0123456789"


class OAuthServer(Receiver, RequestValidator):
    def __init__(self):
        super().__init__()
        self.codes, self.access_tokens, self.refresh_tokens, self.issued = {}, set(), set(), []
        self.flow, self.otherwise = WebApplicationServer(self), Then(self.answer)

    @property
    def settings(self):
        return {
            "auth": "oauth",
            "client_id": "teamup",
            "secret": CLIENT_SECRET,
            "authorize_url": f"{self.url}/authorize",
            "token_url": f"{self.url}/token",
        }

    def answer(self, handler):
        asked = handler.asked
        arguments = (self.url + asked.path, asked.method, asked.body.decode(), dict(asked.headers))
        if asked.path.startswith("/authorize"):
            headers, body, status = self.flow.create_authorization_response(*arguments, scopes=["all"])
        elif asked.path == "/token":
            headers, body, status = self.flow.create_token_response(*arguments)
        elif asked.path == "/register":
            headers, body, status = {}, {"client_id": "public"}, 201
        else:
            ends = {"authorization": "authorize", "token": "token", "registration": "register"}
            headers, body, status = (
                {},
                {"issuer": self.url} | {f"{k}_endpoint": f"{self.url}/{v}" for k, v in ends.items()},
                200,
            )
        Raw(body or "", status, headers).send(handler)

    def client_authentication_required(self, request, *args, **kwargs):
        return request.client_id != "public"

    def authenticate_client(self, request, *args, **kwargs):
        request.client = SimpleNamespace(client_id=request.client_id)
        return (
            request.headers.get("Authorization")
            == "Basic " + base64.b64encode(f"teamup:{CLIENT_SECRET}".encode()).decode()
        )

    def authenticate_client_id(self, client_id, request, *args, **kwargs):
        request.client = SimpleNamespace(client_id=client_id)
        return True

    def save_authorization_code(self, client_id, code, request, *args, **kwargs):
        self.codes[code["code"]] = request

    def validate_code(self, client_id, code, client, request, *args, **kwargs):
        return code in self.codes

    def invalidate_authorization_code(self, client_id, code, request, *args, **kwargs):
        del self.codes[code]

    def confirm_redirect_uri(self, client_id, code, redirect_uri, *args, **kwargs):
        return self.codes[code].redirect_uri == redirect_uri

    def get_code_challenge(self, code, request):
        return self.codes[code].code_challenge

    def get_code_challenge_method(self, code, request):
        return self.codes[code].code_challenge_method

    def save_bearer_token(self, token, request, *args, **kwargs):
        self.access_tokens, self.refresh_tokens = {token["access_token"]}, {token["refresh_token"]}
        self.issued += [token["access_token"], token["refresh_token"]]

    def validate_refresh_token(self, refresh_token, *args, **kwargs):
        return refresh_token in self.refresh_tokens

    def get_original_scopes(self, *args, **kwargs):
        return ["all"]

    def yes(self, *args, **kwargs):
        return True

    get_default_scopes = get_original_scopes
    is_pkce_required = validate_client_id = validate_redirect_uri = validate_response_type = yes
    validate_scopes = validate_grant_type = yes
