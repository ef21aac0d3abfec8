"""Alerts: where they go, whether they get there, and the forms that change that."""

from collections.abc import Callable
from urllib.parse import urlsplit

import streamlit as st

from jitai_dash.api.alerts import DEFAULT_LINK, Alerts
from jitai_dash.api.alerts.channels import SERVICES, Security, email_address
from jitai_dash.core.errors import SpecError
from jitai_dash.core.section import Section
from jitai_dash.pages import widgets
from jitai_dash.pages.forms import Form
from jitai_dash.pages.session import Visit
from jitai_dash.views import alerts as views

_WHERE = {
    "Slack": "In Slack, add an incoming webhook to the channel, and copy its address.",
    "Teams": 'In Teams, add the workflow "Send webhook alerts to a channel", and copy its address.',
    "Webhook": "Each message is posted there as JSON, with a title and a message.",
}
_SECURITY: dict[str, tuple[Security, int]] = {
    "STARTTLS": ("starttls", 587),
    "SSL/TLS": ("ssl", 465),
    "None": ("insecure", 25),
}


class AlertsState(Section):
    service: str = "E-mail"


def show_failures(visit: Visit) -> None:
    """The warning for the top of a page."""
    with widgets.panel():
        widgets.draw(views.failures(visit.destinations()))


def show(visit: Visit) -> None:
    st.markdown(
        "While the dashboard runs, it sends a message when an urgent finding opens, and a digest "
        "each Monday. A message holds the study's name, the kind of finding, a count and a link."
    )
    listed = visit.destinations()
    widgets.draw(views.table(listed))
    if not visit.can_edit:
        return
    for each in listed.destinations:
        _manage(visit, each.name)
    st.subheader("Add a destination", anchor=False)
    page = visit.controls(AlertsState)
    service = page.select("service", "Kind", [*SERVICES.values()], look="segments")
    _add(visit, service or "E-mail")


def _alerts(visit: Visit) -> Alerts:
    return Alerts(visit.store, visit.info.name)


def _manage(visit: Visit, name: str) -> None:
    def test() -> str:
        visit.redraw()  # the table above shows a failure too
        _alerts(visit).test(name)
        return f'Sent a test to "{name}".'

    def remove() -> str:
        _alerts(visit).remove(name)
        return f'Removed "{name}".'

    form, shown = visit.form("destination", name), widgets.escape(name)
    with st.container(horizontal=True):
        form.button(f"Send a test to {shown}", test, icon=":material/send:")
        form.button(f"Remove {shown}", remove, icon=":material/delete:")


def _add(visit: Visit, service: str) -> None:
    form, here = visit.form("add destination", service), urlsplit(st.context.url or DEFAULT_LINK)
    with form.fields():
        about = "Its address and password are never shown again, so this is how you will know it."
        name = st.text_input("Name", key=form.key("name"), placeholder=service, help=about)
        address = _mail(form) if service == "E-mail" else _hook(form, service)
        about = "Messages link to it. Give the address at which their readers reach the dashboard."
        own = f"{here.scheme}://{here.netloc}"
        link = st.text_input("Dashboard's address", own, key=form.key("link"), help=about)

        def add() -> str:
            added = _alerts(visit).add(name.strip() or service, address(), link=link)
            return f"Added {', '.join(added)}. Send a test, to be sure that it works."

        form.submit("Add the destination", add, type="primary")


def _secret(label: str, form: Form, about: str | None = None) -> str:
    return st.text_input(
        label, type="password", key=form.key(label), help=about, autocomplete="new-password"
    )


def _hook(form: Form, service: str) -> Callable[[], str]:
    address = _secret("Webhook's address", form)
    st.caption(_WHERE[service])
    return lambda: address


def _mail(form: Form) -> Callable[[], str]:
    with st.container(horizontal=True):
        to = st.text_input("To", key=form.key("to"), help="Separate several with commas.")
        sender = st.text_input("From", key=form.key("from"))
    with st.container(horizontal=True):
        server = st.text_input("Mail server (SMTP)", key=form.key("server"))
        chosen = st.selectbox("Encryption", _SECURITY, key=form.key("security"))
        port = st.number_input("Port", 1, 65535, None, key=form.key("port"), placeholder="Auto")
    with st.container(horizontal=True):
        user = st.text_input("User name", key=form.key("user"), help="If the server needs one.")
        password = _secret("Password", form)

    def address() -> str:
        for label, text in {"To": to, "From": sender, "Mail server": server}.items():
            if not text.strip():
                raise SpecError(f'Fill in "{label}".')
        security, usual = _SECURITY[chosen]
        login = user.strip(), password
        return email_address(server.strip(), port or usual, security, *login, sender.strip(), to)

    return address
