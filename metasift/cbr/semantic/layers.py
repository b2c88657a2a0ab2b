"""Makes an ONNX transformer put out two of its inner layers as well as its last."""

import re

DEPTHS = (2 / 3, 5 / 6)
# A node's output (field 2 and a length), named as PyTorch names the end of a BERT-like layer.
LAYER_END = re.compile(
    rb"\x12.(/[\w/.]*?layer\.(\d+)/output(?:/LayerNorm|_layer_norm)/"
    rb"(?:Add_1|LayerNormalization)_output_0)",
    re.DOTALL,
)
MODEL_GRAPH, GRAPH_OUTPUT, OUTPUT_NAME = 7, 12, 1  # field numbers in onnx.proto


def with_inner_outputs(model: bytes) -> tuple[bytes, list[str]]:
    """The model and the names of its new outputs: none if its layers are not recognised.

    Protocol Buffers merges what is appended to a message, so the model need not be parsed.
    """
    ends = [name for name, _ in sorted(set(LAYER_END.findall(model)), key=lambda end: int(end[1]))]
    # The last layer's end bears the name of the model's output instead.
    numbers = {min(round(depth * (len(ends) + 1)), len(ends)) for depth in DEPTHS}
    names = [name for number, name in enumerate(ends, 1) if number in numbers]
    outputs = b"".join(field(GRAPH_OUTPUT, field(OUTPUT_NAME, name)) for name in names)
    return model + field(MODEL_GRAPH, outputs), [name.decode() for name in names]


def field(number: int, content: bytes) -> bytes:
    """A length-delimited field whose number is below 16."""
    head, length = [number << 3 | 2], len(content)
    while length > 127:
        head.append(length & 127 | 128)
        length >>= 7
    return bytes([*head, length]) + content
