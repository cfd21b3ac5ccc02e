"""Ranks a few sentences by how near they are to a question."""

import sys

from tasks import embed

SENTENCES = [
    "Knead the dough, let it rise, and put it in a hot oven.",
    "The scheduler places each job on a worker that has room.",
    "Penguins live in the southern hemisphere.",
]

if __name__ == "__main__":
    job = embed.enqueue([" ".join(sys.argv[1:]) or "How do I bake bread?", *SENTENCES])
    question, *vectors = job.wait(timeout=300)
    scores = [sum(a * b for a, b in zip(question, vector, strict=True)) for vector in vectors]
    for score, sentence in sorted(zip(scores, SENTENCES, strict=True), reverse=True):
        print(f"{score:5.2f}  {sentence}")
    print(f"job {job.id} ran on {job.fetch().worker}")
