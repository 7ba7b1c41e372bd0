"""A lesson's page: the words and the question beside the figure, and the learner's place."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import streamlit as st

from explorer.learn import script
from explorer.learn.script import Option, Stop
from explorer.shell import navigation
from explorer.shell.binding import bound
from explorer.shell.library import MEMO, Library
from explorer.shell.settings import Setting
from explorer.shell.tab import tab


@dataclass(frozen=True)
class Turn:
    """What a figure needs to know of the learner's visit to its stop."""

    option: Option | None
    told: bool
    """Whether the learner has done the task, and so has been shown the explanation."""
    tried: Callable[[], None]
    """The figure calls this once the learner has done its task."""


Figure = Callable[[Turn], None]


@dataclass(frozen=True)
class Lesson:
    name: str
    figures: Mapping[str, Figure]
    field: str
    """The field of a link that asks for a stop."""

    @cached_property
    def stops(self) -> dict[str, Stop]:
        return script.stops(self.name)

    @cached_property
    def asked(self) -> Setting[str]:
        return Setting(self.field, "", choices=("", *self.stops))

    @property
    def memo(self) -> str:
        """Holds the place, and for each stop the option chosen and what was tried."""
        return f"lesson.{self.name}"

    @property
    def place(self) -> Stop:
        name = self.asked.value or tab().library.memo(self.memo).get("stop")
        return self.stops.get(str(name)) or next(iter(self.stops.values()))

    def show(self) -> None:
        stop, library, names = self.place, tab().library, list(self.stops)
        note = partial(tab().note, self.memo)
        if self.asked.value or stop.name != names[0]:
            self.asked.set(stop.name)
            note({"stop": stop.name})
        chosen = library.memo(self.memo).get(f"{stop.name}.option", -1)
        option = stop.options[chosen] if chosen in range(len(stop.options)) else None
        # Each move has a test of its own to try.
        trial = f"{stop.name}.tried{'.'.join(option.move) if option else ''}"
        tried = partial(note, {trial: True})

        def told() -> bool:
            return option is not None and trial in library.memo(self.memo)

        self._bar(stop, library)
        words, figure = st.columns([1, 3] if stop.wide else [5, 8], gap="medium")
        words = words.container(key="lesson-words", gap="xsmall")
        words.subheader(stop.title, anchor=False)
        words.markdown(stop.text)
        with figure, st.container(key="lesson-figure", gap="xsmall"):
            if stop.task:
                st.markdown(f"**2 · Try.** {stop.task}")
            self.figures[stop.name](Turn(option, told(), tried))
        with words:
            if stop.question:
                _ask(stop, chosen if option else None, lambda at: note({f"{stop.name}.option": at}))
            if option and told():
                _tell(option)
            elif option:
                st.info("Noted. Now try it in the figure, and you will be told why. →")
            for label, link in stop.links.items():
                if st.button(f"{label} →", type="primary" if link == next(iter(stop.links.values())) else "secondary"):
                    navigation.open_link(link)
            with st.container(horizontal=True, vertical_alignment="center"):
                self._onward(stop, done=not stop.question or bool(option and option.right and told()))
                if option and not told():
                    st.button("Just tell me", type="tertiary", on_click=tried)

    def _onward(self, stop: Stop, done: bool) -> None:
        names = list(self.stops)
        if stop.name == names[-1]:
            return
        following = self.stops[names[names.index(stop.name) + 1]]
        look: Any = "primary" if done else "secondary"
        label = "Begin" if stop.name == names[0] and not stop.question else "Continue"
        if following.extra:
            label, look = following.label, "tertiary"
        st.button(f"{label} →", key="lesson.onward", type=look, on_click=self.asked.set, args=(following.name,))

    def _bar(self, stop: Stop, library: Library) -> None:
        """The first screen has no controls here: there is nothing to go back to."""
        names = list(self.stops)
        at, count = names.index(stop.name), sum(not one.extra for one in self.stops.values())
        with st.container(horizontal=True, vertical_alignment="center", height=42, border=False, key="lesson-bar"):
            dots = ":blue[" + "●" * min(at + 1, count) + "]" + "○" * (count - at - 1)
            st.markdown(f"{dots} &nbsp; :gray[{'' if stop.extra else f'{at + 1} of {count} · '}{stop.label}]")
            if not at:
                return
            st.space("stretch")
            st.button("← Previous", type="tertiary", on_click=self.asked.set, args=(names[at - 1],))
            with st.popover("Words so far", type="tertiary"), st.container(width=760):
                terms = {term: said for name in names[at::-1] for term, said in self.stops[name].terms.items()}
                st.markdown("  \n".join(f":small[**{term}**: {said}.]" for term, said in terms.items()))
            contents = st.popover("Contents", type="tertiary", key="lesson.contents", on_change="rerun")
            if contents.open:
                with contents, st.container(gap=None):
                    for number, one in enumerate(self.stops.values(), 1):
                        label = one.label if one.extra else f"{number} · {one.label}"
                        st.button(label, type="tertiary", on_click=self._jump, args=(one.name,))
                    st.button("Start again, without my answers", on_click=self._restart, args=(library,))

    def _jump(self, name: str) -> None:
        self.asked.set(name)
        st.session_state["lesson.contents"] = False

    def _restart(self, library: Library) -> None:
        library.store.drop(library.owner, MEMO, self.memo)
        self._jump(next(iter(self.stops)))


def _ask(stop: Stop, chosen: int | None, choose: Callable[[int], None]) -> None:
    st.radio(
        f"**1 · Predict.** {stop.question}",
        range(len(stop.options)),
        index=None,
        format_func=lambda at: stop.options[at].text,
        **bound(f"lesson.{stop.name}", chosen, choose),
    )


def _tell(option: Option) -> None:
    if option.right:
        st.success(f"**✓ Right.** {option.why}")
    else:
        st.error(f"**✕ Not so.** {option.why} Choose again.")
