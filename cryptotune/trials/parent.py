"""What a refit keeps of the run that it came from."""

from pydantic import BaseModel, ConfigDict

NAME_FILE, VERDICT_FILE = "refit.txt", "parent.json"


class Parent(BaseModel):
    """A refit holds out too few bars to judge a model, so it shows this run's verdict."""

    model_config = ConfigDict(frozen=True)

    name: str
    optimistic: bool = False
    verdicts: dict[str, str] = {}
    rows: list[dict[str, str | float | bool | None]] = []
    """The coin, the model and the verdict's columns of each row of its summary."""

    def verdict(self, coin: str) -> str:
        if coin not in self.verdicts:
            return f"{coin}: a refit has no verdict of its own. See the run {self.name!r}."
        return f"{self.verdicts[coin]} This is the verdict of the original run, {self.name!r}."

    @property
    def note(self) -> str:
        shows = ", and shows that run's verdict and p-values" if self.verdicts else ""
        return (
            f"This run refits the winners of {self.name!r}{shows}. "
            "Its own errors can reveal a broken network, but its test part is too short "
            "to show or rule out a small gain. To test on newer bars, use `cryptotune evaluate`."
        )
