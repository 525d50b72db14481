"""Progress in the terminal."""

import os
from typing import Any

from tqdm import tqdm


class Bar:
    """One progress bar at a time: a new name starts a new one."""

    def __init__(self) -> None:
        self.name, self.bar = "", tqdm(disable=True)

    def show(self, name: str, done: float, note: str = "") -> None:
        if name != self.name:
            self.bar.close()
            shape = "{l_bar}{bar}| {elapsed}<{remaining}{postfix}"
            self.name, self.bar = (
                name,
                tqdm(desc=name, total=1000, bar_format=shape, disable=os.environ.get("RANK", "0") != "0"),
            )
        self.bar.set_postfix_str(note, refresh=False)
        self.bar.update(round(done * 1000) - self.bar.n)

    def on_picture(self, done: int, total: int) -> None:
        self.show("pictures", done / total)

    def on_step(self, stage: str, config: Any, progress: Any) -> None:
        self.show(
            stage, progress.share(config), f"step {progress.step}, loss {progress.losses['squared error'][-1]:.3f}"
        )
