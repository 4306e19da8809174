"""The lessons in order, for the views of progress."""

from typing import NamedTuple


class Lesson(NamedTuple):
    notebook: str
    title: str
    core: bool = True  # otherwise an elective

    @property
    def number(self) -> int:
        return int(self.notebook[:2])


LESSONS = (
    Lesson("00-welcome.ipynb", "Welcome"),
    Lesson("01-tensors.ipynb", "Tensors live on a device"),
    Lesson("02-gradients.ipynb", "Gradients"),
    Lesson("03-training.ipynb", "Training on the backend"),
    Lesson("04-optimizers.ipynb", "SGD, momentum, AdamW"),
    Lesson("05-stability.ipynb", "Keeping training stable"),
    Lesson("06-accumulation.ipynb", "Gradient accumulation"),
    Lesson("07-padding-masks.ipynb", "Padding masks"),
    Lesson("08-masked-loss.ipynb", "Masked loss and dropout"),
    Lesson("09-causal-attention.ipynb", "Attention that cannot look ahead"),
    Lesson("10-readbacks.ipynb", "Hunt the readback"),
    Lesson("11-fusion.ipynb", "Fusion", core=False),
    Lesson("12-sparse-inputs.ipynb", "Sparse inputs", core=False),
    Lesson("13-capture-and-replay.ipynb", "Capture and replay"),
    Lesson("14-streaming-state.ipynb", "Streaming state", core=False),
    Lesson("15-real-transformer.ipynb", "Padding in a real transformer", core=False),
    Lesson("16-your-own-data.ipynb", "Your own data", core=False),
)
