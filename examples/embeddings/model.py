"""sentence-transformers/all-MiniLM-L6-v2, from its ONNX export."""

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
MAX_TOKENS = 256


class Model:
    def __init__(self) -> None:
        self._tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json")).compile()
        self._session = onnxruntime.InferenceSession(hf_hub_download(REPOSITORY, "onnx/model.onnx"))

    def embed(self, text: str) -> list[float]:
        """The mean of the tokens' vectors, at length 1."""
        encoding = self._tokenizer.encode(text)
        ids = np.array([encoding.ids[:MAX_TOKENS]], dtype=np.int64)
        mask = np.array([encoding.attention_mask[:MAX_TOKENS]], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        total = mask[0] @ self._session.run(None, inputs)[0][0]
        vector: list[float] = (total / np.linalg.norm(total)).tolist()
        return vector
