from governance.connectors.exchange import ConnectorKind
from governance.connectors.kinds.github import GitHub
from governance.connectors.kinds.http import Http
from governance.connectors.kinds.mail import Mail
from governance.connectors.kinds.mcp import Mcp
from governance.connectors.kinds.slack import Slack
from governance.connectors.models import Connector

KINDS: dict[str, ConnectorKind] = {
    Connector.Kind.HTTP: Http(),
    Connector.Kind.MCP: Mcp(),
    Connector.Kind.GITHUB: GitHub(),
    Connector.Kind.SLACK: Slack(),
    Connector.Kind.EMAIL: Mail(),
}
