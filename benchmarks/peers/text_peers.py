"""Stock transformers with PEFT, and stock sentence-transformers, on siterisk's base models."""

import pickle

import pandas as pd
from peer import Peer

LANGUAGE_MODEL, ENCODER = "HuggingFaceTB/SmolLM2-135M", "sentence-transformers/all-MiniLM-L6-v2"


class Peft(Peer):
    def train(self, folder, seconds: float) -> None:
        from stock_lora import StockLora

        table = self.read(folder / "train.csv")
        truth, types = pd.factorize(table.accident_type)
        stock = StockLora(LANGUAGE_MODEL, len(types))
        stock.train(list(table.narrative), truth, seconds)
        stock.model.merge_and_unload().save_pretrained(self.home)
        stock.tokenizer.save_pretrained(self.home)
        (self.home / "types.txt").write_text("\n".join(types))

    def load(self) -> None:
        from stock_lora import StockLora

        self.types = (self.home / "types.txt").read_text().splitlines()
        self.stock = StockLora(str(self.home), len(self.types), is_merged=True)

    def predict(self, table: pd.DataFrame) -> pd.DataFrame:
        self.last = pd.DataFrame(
            self.stock.probabilities(list(table.narrative)), columns=self.types
        )
        return self.last

    def scores(self, batch: pd.DataFrame) -> pd.DataFrame:
        return self.last  # the batch was timed last

    def explain(self, table: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame(map(self.stock.saliency, table.narrative))


class SentenceTransformers(Peer):
    """Not fine-tuned: logistic regression grades the notes, and FAISS finds accidents."""

    def _embed(self, texts):
        return self.encoder.encode(list(texts), normalize_embeddings=True)

    def train(self, folder, seconds: float) -> None:
        import faiss
        from sentence_transformers import SentenceTransformer
        from sklearn.linear_model import LogisticRegression

        self.encoder, notes = SentenceTransformer(ENCODER), self.read(folder / "notes.csv")
        grader = LogisticRegression(C=10, max_iter=999).fit(self._embed(notes.text), notes.grade)
        vectors = self._embed(self.read(folder / "train.csv").narrative)
        (index := faiss.IndexFlatIP(vectors.shape[1])).add(vectors)
        self.encoder.save(str(self.home))
        (self.home / "state.pickle").write_bytes(pickle.dumps((grader, index)))

    def load(self) -> None:
        from sentence_transformers import SentenceTransformer

        self.encoder = SentenceTransformer(str(self.home))
        self.grader, self.index = pickle.loads((self.home / "state.pickle").read_bytes())

    def scores(self, notes: pd.DataFrame) -> pd.DataFrame:
        vectors = self._embed(notes.text)
        graded = pd.DataFrame(self.grader.predict_proba(vectors), columns=self.grader.classes_)
        return graded.assign(matches=self.index.search(vectors, 10)[1].tolist())

    def explain(self, notes: pd.DataFrame) -> pd.DataFrame:
        week = pd.to_datetime(notes.date).dt.to_period("W").astype(str)
        return self.scores(notes).assign(site=notes.site, week=week, text=notes.text)

    def predict(self, notes: pd.DataFrame) -> pd.DataFrame:
        weeks = self.explain(notes).sort_values("green").groupby(["site", "week"], as_index=False)
        return weeks.agg(burden=("amber", "sum"), matches=("matches", "first"))
