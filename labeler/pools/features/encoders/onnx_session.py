"""Starts onnxruntime, and builds a graph for a model whose maker publishes only its weights."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from labeler.errors import InputError
from labeler.pools.features.encoders.models import Model


def open_session(network: bytes, folder: Path) -> Any:
    """`folder` holds any weights that the serialized network keeps in files of their own."""
    # onnxruntime reports to its maker unless told otherwise before it is imported.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # Items run side by side instead.
    options.log_severity_level = 3
    options.add_session_config_entry(
        "session.model_external_initializers_file_folder_path", str(folder)
    )
    return onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])


def read_weights(model: Model, prefix: str = "") -> dict[str, np.ndarray]:
    """Those whose names start with `prefix`, without it."""
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(model.folder / "model.safetensors", "numpy") as file:
            names: list[str] = file.keys()
            own = (name for name in names if name.startswith(prefix))
            return {name.removeprefix(prefix): file.get_tensor(name) for name in own}
    except SafetensorError:
        raise InputError(f"The weights of {model.name!r} in {model.folder} are damaged.") from None


class Graph:
    """Collects nodes and constants. A tensor is passed around by its name."""

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        from onnx import helper

        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        output = f"node {len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def _constant(self, values: Any) -> str:
        from onnx import numpy_helper

        name = f"constant {len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values), name))
        return name

    def serialized(self, name: str, shape: list[int | str], outputs: list[str]) -> bytes:
        """As a model with one input, of that name and shape."""
        from onnx import TensorProto, helper

        given = helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)
        made = [helper.make_tensor_value_info(own, TensorProto.FLOAT, None) for own in outputs]
        graph = helper.make_graph(self.nodes, "encoder", [given], made, self.constants)
        # The newest format that `onnx` writes may be too new for onnxruntime.
        operators = [helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=operators, ir_version=9).SerializeToString()
