"""Serves an embedding model. Start any number of workers in this directory, and then ask them:

pip install -r requirements.txt '../../sdk/python[binary]'
python -m slotwise worker tasks:app --slots 4
python search.py "How do I bake bread?"
"""

import functools
import threading
from typing import TYPE_CHECKING

import slotwise

if TYPE_CHECKING:
    from model import Model

app = slotwise.App()
loading = threading.Lock()


@functools.cache
def load_model() -> "Model":
    """Runs once in a worker, at its first job. With `@app.on_startup` every worker would load it in advance."""
    # Here, so that a program that only enqueues does not need the model's libraries.
    from model import Model

    print("loading the model")
    return Model()


# The key sends these jobs to the worker that has the model. One that has waited 5 s for it goes to another.
# They are light, so all slots share one copy of the model.
@app.job(light=True, sticky_key="all-MiniLM-L6-v2", sticky_wait=5, max_attempts=3)
def embed(context: slotwise.Context, texts: list[str]) -> list[list[float]]:
    with loading:
        model = load_model()
    return [model.embed(text) for text in texts]
