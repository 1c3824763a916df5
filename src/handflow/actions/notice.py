"""What an action is told."""

from dataclasses import asdict, dataclass

from handflow.runtime.events import Adjustment, Event


@dataclass(frozen=True)
class Notice:
    camera: str
    about: Event | Adjustment

    def __str__(self) -> str:
        return self.about.label if isinstance(self.about, Event) else self.about.control

    @property
    def record(self) -> dict[str, object]:
        return {"camera": self.camera, **asdict(self.about)}

    @property
    def environment(self) -> dict[str, str]:
        if isinstance(self.about, Event):
            fields = {"gesture": self.about.label, "score": f"{self.about.score:.3f}"}
        else:
            fields = {"control": self.about.control, **self._numbers}
        return {f"HANDFLOW_{name.upper()}": text for name, text in {"camera": self.camera, **fields}.items()}

    def fill(self, text: str) -> str:
        """Only numbers are put in, so no name can become part of a command."""
        for name, number in self._numbers.items():
            text = text.replace(f"{{{name}}}", number)
        return text

    @property
    def _numbers(self) -> dict[str, str]:
        if isinstance(self.about, Event):
            return {}
        return {"value": f"{self.about.value:.10g}", "change": f"{self.about.change:.10g}"}
