"""Randomly initialised models, small enough to build in a test, saved as folders."""

import json
from importlib.util import find_spec

import numpy as np
import pytest
from PIL import Image

needs_embed = pytest.mark.skipif(not find_spec("transformers"), reason="embed is not installed")

TEXTS = ["win a free prize now", "call now", "see you at dinner tonight", "dinner at my place"]
PHOTOS = np.random.default_rng(0).integers(0, 256, (4, 32, 32, 3), np.uint8)
IMAGES = [Image.fromarray(photo) for photo in PHOTOS]
_SMALL = {
    "hidden_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "intermediate_size": 16,
}


def text_model(folder, pooling=None, seed=0):
    """A BERT that knows the words of TEXTS. Returns it and its tokenizer."""
    import torch
    import transformers

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(set(" ".join(TEXTS).split()))]
    tokenizer = transformers.BertTokenizer({word: at for at, word in enumerate(words)})
    torch.manual_seed(seed)
    config = transformers.BertConfig(vocab_size=len(words), initializer_range=0.5, **_SMALL)
    network = transformers.BertModel(config).eval().requires_grad_(False)
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    if pooling:
        (folder / "1_Pooling").mkdir()
        (folder / "1_Pooling" / "config.json").write_text(json.dumps(pooling))
    return network, tokenizer


def onnx_text_model(folder, words, depth=3, width=40):
    """A transformer that needs no torch. Returns a function from a text to each layer's states."""
    from onnx import TensorProto, helper, numpy_helper, save
    from scipy.special import softmax
    from tokenizers import Tokenizer, models, pre_tokenizers

    vocabulary = {word: at for at, word in enumerate(["[UNK]", *sorted(set(words))])}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    folder.mkdir(exist_ok=True)
    tokenizer.save(str(folder / "tokenizer.json"))
    table = np.random.default_rng(0).normal(0, 0.2, (len(vocabulary), width)).astype(np.float32)
    nodes = [helper.make_node("Gather", ["table", "input_ids"], ["h0"])]
    for at in range(depth):
        nodes += [
            helper.make_node("Transpose", [f"h{at}"], [f"keys{at}"], perm=[0, 2, 1]),
            helper.make_node("MatMul", [f"h{at}", f"keys{at}"], [f"match{at}"]),
            helper.make_node("Softmax", [f"match{at}"], [f"shares{at}"]),
            helper.make_node("MatMul", [f"shares{at}", f"h{at}"], [f"mixed{at}"]),
            helper.make_node("Add", [f"mixed{at}", f"h{at}"], [f"sum{at}"]),
            helper.make_node("Tanh", [f"sum{at}"], [f"h{at + 1}"]),
        ]
    ids = helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, "tokens"])
    last = helper.make_tensor_value_info(f"h{depth}", TensorProto.FLOAT, [1, "tokens", width])
    graph = helper.make_graph(
        nodes, "tiny", [ids], [last], [numpy_helper.from_array(table, "table")]
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    save(model, folder / "model.onnx")

    def states(text):
        layers = [table[tokenizer.encode(text).ids]]
        for _ in range(depth):
            h = layers[-1]
            layers.append(np.tanh(softmax(h @ h.T, axis=1) @ h + h))
        return layers

    return states


def picture_model(folder, family="ViT"):
    """Returns the network, and PHOTOS as its input."""
    import torch
    import transformers as t

    sight = _SMALL | {"image_size": 32, "patch_size": 8}
    both = {"vision_config": sight, "text_config": _SMALL}
    swin = {"image_size": 32, "embed_dim": 8, "depths": [1], "num_heads": [2], "window_size": 4}
    resnet = {"embedding_size": 8, "hidden_sizes": [16], "depths": [1]}
    torch.manual_seed(0)
    network = {
        "ViT": lambda: t.ViTModel(t.ViTConfig(**sight)),
        "ViT classifier": lambda: t.ViTForImageClassification(t.ViTConfig(**sight)),
        "Swin": lambda: t.SwinModel(t.SwinConfig(**swin)),
        "ResNet": lambda: t.ResNetModel(t.ResNetConfig(**resnet)),
        "CLIP": lambda: t.CLIPModel(t.CLIPConfig(**both, projection_dim=8)),
        "SigLIP": lambda: t.SiglipModel(t.SiglipConfig(**both)),
    }[family]()
    network.eval().requires_grad_(False).save_pretrained(folder)
    settings = {"image_processor_type": "ViTImageProcessor", "size": {"height": 32, "width": 32}}
    (folder / "preprocessor_config.json").write_text(json.dumps(settings))
    return network, torch.tensor(PHOTOS).permute(0, 3, 1, 2) / 127.5 - 1


def unit(vectors):
    vectors = np.asarray(vectors).reshape(len(vectors), -1)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def sound_model(folder, seed=0):
    """A Whisper model that takes ten seconds."""
    import torch
    import transformers as t

    torch.manual_seed(seed)
    sizes = {"layers": 2, "attention_heads": 2, "ffn_dim": 16}
    both = {f"{half}_{name}": sizes[name] for half in ("encoder", "decoder") for name in sizes}
    network = t.WhisperModel(
        t.WhisperConfig(d_model=8, max_source_positions=500, init_std=0.3, **both)
    )
    network.save_pretrained(folder)
    return network.eval()
