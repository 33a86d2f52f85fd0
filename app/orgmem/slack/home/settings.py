"""The Settings and Agents tabs, which offer what this person may change."""

from orgmem.slack.blocks import (
    MAX_OPTIONS,
    Block,
    actions,
    asking_first,
    button,
    context,
    divider,
    menu,
    option,
    picker,
    row,
    section,
)
from orgmem.slack.connect import new_token_button
from orgmem.slack.home.page import HomeAction, Page, Position, typed_into
from orgmem.slack.interaction import Interaction
from orgmem.slack.panels import draw_items
from orgmem.slack.text import shorten
from orgmem.views import settings
from orgmem.views.settings import OFF, ON, SETTINGS_FOOTER, Setting, SettingId
from orgmem.views.tokens import NO_TOKENS, WHAT_AGENTS_DO, token_items, token_kinds

_TOKENS_PER_PAGE = 20


def open_settings(page: Page) -> list[Setting]:
    """Those that this person may change, and for an admin all of them."""
    every = settings.settings_of(page.view.where, page.permissions)
    return [each for each in every if page.permissions.administer or not each.why_not]


async def draw_settings(page: Page) -> list[Block]:
    blocks: list[Block] = []
    for setting in open_settings(page):
        if setting.people is not None:
            blocks += await _people(page, setting)
        else:
            blocks += [_choice(setting)] if setting.names is None else _names(setting)
    if not blocks:
        return [row("Nothing to set here", "Settings are for admins and a channel's creator.")]
    return [*blocks, divider(), context(SETTINGS_FOOTER)]


async def configure(interaction: Interaction) -> None:
    _, setting, *switch = interaction.action["action_id"].split(":")
    admin, scope = (await interaction.session()).admin, Position.of(interaction).scope
    await settings.configure(
        admin, scope, SettingId(setting), " ".join([*switch, interaction.value])
    )


async def draw_agents(page: Page) -> list[Block]:
    paged = page.part_of(await token_items(page.session), _TOKENS_PER_PAGE)
    return [
        row("Connect a coding agent", WHAT_AGENTS_DO),
        actions(*map(new_token_button, await token_kinds(page.session))),
        *(draw_items(paged.items) or [context(NO_TOKENS)]),
        *page.footer(paged),
    ]


def _choice(setting: Setting) -> Block:
    action_id, title = HomeAction.CONFIGURE.of(setting.id), f"{setting.title}: {setting.state}"
    if len(setting.choices) == 1:
        [(value, label)] = setting.choices.items()
        control = button(label, action_id, value)
    else:
        options, label = [option(name, value) for value, name in setting.choices.items()], "Change"
        control = menu(label, action_id, options, setting.state)
    if setting.asks_first:
        control = asking_first(
            control, f"{setting.title}: are you sure?", setting.asks_first, label
        )
    return row(title, setting.meaning, None if setting.why_not else control)


def _names(setting: Setting) -> list[Block]:
    action_id, names = HomeAction.CONFIGURE.of(setting.id), (setting.names or ())[:MAX_OPTIONS]
    blocks = [row(f"{setting.title}: {setting.state}", setting.meaning)]
    if names:
        removal = menu("Remove one", f"{action_id}:{OFF}", [option(name, name) for name in names])
        blocks.append(section(", ".join(names), removal))
    return [*blocks, typed_into(f"{action_id}:{ON}", "Add one", "", "Type it, and press Enter")]


async def _people(page: Page, setting: Setting) -> list[Block]:
    people = await page.session.people.names((setting.people or ())[:MAX_OPTIONS])
    blocks = [row(f"{setting.title}: {setting.state}", setting.meaning)]
    blocks += [context(shorten(", ".join(sorted(people.values())), 2_000))] if people else []
    if setting.why_not:
        return blocks
    action_id = HomeAction.CONFIGURE.of(setting.id)
    options = [option(name, person_id) for person_id, name in people.items()]
    removal = [menu("Remove someone", f"{action_id}:{OFF}", options)] if options else []
    return [*blocks, actions(picker("users", "Add someone", f"{action_id}:{ON}"), *removal)]
