"""Converts three small models to GGUF for llama-server, without PyTorch. The argument is the folder to write."""

import json
import sys
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16)
import numpy as np
from huggingface_hub import snapshot_download
from safetensors.numpy import load_file

FILES = ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]
# llama.cpp runs a scoring head as dense, tanh, dense: BERT's pooler and then its classifier.
SCORING_HEAD = {"pooler.dense": "cls", "classifier": "cls.output"}


def read(folder, name):
    return json.loads((folder / name).read_text(encoding="utf-8"))


def vocabulary(folder):
    tokenizer = read(folder, "tokenizer.json")
    ids = tokenizer["model"]["vocab"]
    special = {one["content"] for one in tokenizer["added_tokens"]}
    tokens = sorted(ids, key=ids.get)
    return tokens, [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]


def start(path, architecture, config):
    writer = gguf.GGUFWriter(path, architecture)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    return writer


def finish(writer):
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def bert(folder, path, pooling):
    config = read(folder, "config.json")
    writer = start(path, "bert", config)
    writer.add_layer_norm_eps(config["layer_norm_eps"])
    writer.add_causal_attention(False)
    writer.add_pooling_type(pooling)
    tokens, kinds = vocabulary(folder)
    writer.add_tokenizer_model("bert")
    # llama.cpp marks the start of a word, where WordPiece marks its continuation.
    writer.add_token_list(
        [
            token if kind == gguf.TokenType.CONTROL else token[2:] if token.startswith("##") else "▁" + token
            for token, kind in zip(tokens, kinds, strict=True)
        ]
    )
    writer.add_token_types(kinds)
    writer.add_token_type_count(config["type_vocab_size"])
    writer.add_bos_token_id(tokens.index("[CLS]"))
    writer.add_eos_token_id(tokens.index("[SEP]"))
    writer.add_sep_token_id(tokens.index("[SEP]"))
    writer.add_unk_token_id(tokens.index("[UNK]"))
    writer.add_pad_token_id(tokens.index("[PAD]"))
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.BERT, config["num_hidden_layers"])
    for name, tensor in load_file(folder / "model.safetensors").items():
        layer, part = name.removeprefix("bert.").rsplit(".", 1)
        if part == "position_ids" or (layer in SCORING_HEAD and pooling != gguf.PoolingType.RANK):
            continue
        writer.add_tensor(f"{SCORING_HEAD.get(layer) or names.get_name(layer)}.{part}", tensor.astype(np.float32))
    finish(writer)


def llama(folder, path):
    config = read(folder, "config.json")
    writer = start(path, "llama", config)
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    tokens, kinds = vocabulary(folder)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, stored in load_file(folder / "model.safetensors").items():
        tensor = stored.astype(np.float32)
        if count := heads.get(name.split(".")[-2]):
            # llama.cpp rotates neighbouring pairs, where transformers rotates a head's two halves.
            tensor = tensor.reshape(count, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
        kind = gguf.GGMLQuantizationType.Q8_0 if tensor.ndim == 2 else gguf.GGMLQuantizationType.F32
        writer.add_tensor(names.get_name(name, [".weight"]), gguf.quantize(tensor, kind), raw_dtype=kind)
    finish(writer)


def fetch(name):
    return Path(snapshot_download(name, allow_patterns=FILES))


if __name__ == "__main__":
    out = Path(sys.argv[1])
    out.mkdir(parents=True, exist_ok=True)
    bert(fetch("sentence-transformers/all-MiniLM-L6-v2"), out / "embedder.gguf", gguf.PoolingType.MEAN)
    bert(fetch("cross-encoder/ms-marco-MiniLM-L6-v2"), out / "reranker.gguf", gguf.PoolingType.RANK)
    llama(fetch("HuggingFaceTB/SmolLM2-135M-Instruct"), out / "writer.gguf")
