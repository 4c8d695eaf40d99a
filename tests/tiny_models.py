"""Real transformer models, tiny and untrained, saved as a user's local folder would be."""

import torch
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors
from transformers import AutoModel, BertConfig, GPT2Config, LlamaConfig, PreTrainedTokenizerFast


def tiny_model(folder, family, texts):
    splitter, normaliser = (
        pre_tokenizers.BertPreTokenizer(),
        normalizers.BertNormalizer(strip_accents=False),
    )
    words = {
        word
        for text in texts
        for word, _ in splitter.pre_tokenize_str(normaliser.normalize_str(text))
    }
    vocabulary = {
        word: at for at, word in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", *sorted(words)])
    }
    tokenizer = Tokenizer(models.WordLevel(vocabulary, "[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normaliser, splitter
    if family == "bert":
        special = [("[CLS]", 2), ("[SEP]", 3)]
        tokenizer.post_processor = processors.TemplateProcessing("[CLS] $A [SEP]", None, special)
    marks = {"pad_token": "[PAD]", "unk_token": "[UNK]", "bos_token": "[CLS]", "eos_token": "[SEP]"}
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, **marks).save_pretrained(folder)
    # Wide enough for its embedding and feed-forward weights to be stored in eight bits.
    shape = {
        "hidden_size": 64,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "vocab_size": 1_000,
    }
    shape["max_position_embeddings"] = 64
    config = {
        "bert": lambda: BertConfig(intermediate_size=800, **shape),
        "llama": lambda: LlamaConfig(intermediate_size=96, **shape),
        "gpt2": lambda: GPT2Config(**shape),
    }[family]()
    torch.manual_seed(0)
    AutoModel.from_config(config).save_pretrained(folder)
    return str(folder)
