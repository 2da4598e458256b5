"""The forms of a page, filled in and posted as a browser would."""

from dataclasses import dataclass, field
from html.parser import HTMLParser
from urllib.parse import urljoin

_NOT_TYPED = ("hidden", "submit", "button", "file")


@dataclass
class Control:
    name: str
    kind: str
    value: str = ""
    is_checked: bool = False
    options: list = field(default_factory=list)
    selected: list = field(default_factory=list)

    def posted(self):
        if self.kind == "select":
            return self.selected or self.options[:1]
        if self.kind == "select-multiple":
            return self.selected
        if self.kind in ("checkbox", "radio"):
            return [self.value or "on"] if self.is_checked else []
        return [] if self.kind in ("submit", "button", "file") else [self.value]


@dataclass
class OpenForm:
    """A form in one person's tab. It keeps what the page showed, however long ago that was."""

    browser: object
    action: str
    controls: list = field(default_factory=list)

    @property
    def values(self):
        values = {}
        for control in self.controls:
            values.setdefault(control.name, []).extend(control.posted())
        return {name: posted for name, posted in values.items() if posted}

    @property
    def typed_controls(self):
        return [control for control in self.controls if control.kind not in _NOT_TYPED]

    def value(self, name):
        return self.values.get(name, [""])[0]

    def save(self, **typed):
        """None unticks a box."""
        data = {name: value for name, value in (self.values | typed).items() if value is not None}
        return self.browser.post(self.action, data, follow=True)


class _FormReader(HTMLParser):
    def __init__(self, browser, path):
        super().__init__()
        self.browser = browser
        self.path = path
        self.forms = []
        self.form = None
        self.control = None

    def handle_starttag(self, tag, attributes):
        attributes = {name: value or "" for name, value in attributes}
        if tag == "form" and (attributes.get("method") == "post" or "hx-post" in attributes):
            action = attributes.get("hx-post") or attributes.get("action", "")
            self.form = OpenForm(self.browser, urljoin(self.path, action))
            self.forms.append(self.form)
        elif tag in ("input", "textarea", "select"):
            self.control = None
            if self.form and "name" in attributes and "disabled" not in attributes:
                self.control = _control(tag, attributes)
                self.form.controls.append(self.control)
        elif tag == "option" and self.control:
            self.control.options.append(attributes.get("value", ""))
            if "selected" in attributes:
                self.control.selected.append(attributes.get("value", ""))

    def handle_data(self, data):
        if self.control and self.control.kind == "textarea":
            # A browser drops the first line break, and sends the others as CRLF.
            self.control.value += data.removeprefix("\n").replace("\n", "\r\n")

    def handle_endtag(self, tag):
        if tag == "form":
            self.form = None
        if tag in ("textarea", "select"):
            self.control = None


def _control(tag, attributes):
    kind = attributes.get("type", "text") if tag == "input" else tag
    if tag == "select" and "multiple" in attributes:
        kind = "select-multiple"
    return Control(attributes["name"], kind, attributes.get("value", ""), "checked" in attributes)


def forms_in(response):
    reader = _FormReader(response.client, response.wsgi_request.get_full_path())
    reader.feed(response.text)
    return reader.forms


def form_in(response, having):
    """The first form that has a control of this name."""
    return next(form for form in forms_in(response) if having in [one.name for one in form.controls])


def open_form(person, path, having):
    return form_in(person.open(path, follow=True), having)
