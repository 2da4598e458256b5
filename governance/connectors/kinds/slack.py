"""A message to one channel, through an incoming webhook. The webhook's URL is the secret."""

from urllib.parse import urlsplit

from governance.actions.registry import Arguments, Risk, takes, text
from governance.connectors.exchange import ConnectorKind, Delivery, Outcome, ReadyMade
from governance.connectors.models import Connector, ConnectorAction
from governance.connectors.requests import request
from teamup.ground.errors import Invalid
from teamup.ground.outbound.addresses import checked_url
from teamup.ground.outbound.slack import slack_text
from teamup.ground.secrets import decrypt


class Slack(ConnectorKind):
    def prepare(self, connector: Connector) -> None:
        if not connector.has_secret:
            raise Invalid.field("secret", "Give the webhook's URL.")
        webhook = urlsplit(checked_url(decrypt(connector.encrypted_secret), "secret"))
        connector.url, connector.auth = f"{webhook.scheme}://{webhook.netloc}", Connector.Auth.NONE

    def ready_made(self, connector: Connector) -> dict[str, ReadyMade]:
        schema = takes("text", text=text("The message, as plain text.", 12_000))
        description = f"Post a message to {connector.channel or 'the channel'} in Slack."
        return {"post_message": ReadyMade(Risk.PUBLISH, "post in Slack", description, schema)}

    def target(self, row: ConnectorAction, arguments: Arguments) -> str:
        return row.connector.channel or row.connector.name

    def send(self, delivery: Delivery) -> Outcome:
        # A preview would make Slack fetch whatever link a model wrote.
        message = {
            "text": slack_text(delivery.arguments["text"]),
            "unfurl_links": False,
            "unfurl_media": False,
        }
        return request(
            delivery, "POST", delivery.credentials.secret, message, shown_url=f"{delivery.connector.url}/…"
        )
