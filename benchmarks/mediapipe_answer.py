"""MODEL ARRAYS.npz OUTPUTS: replaces the file's RGB `image` with the model's outputs for it.

It runs in a Python that has mediapipe, whose interpreter knows MediaPipe's custom operators.
"""

import json
import sys

import mediapipe
import numpy as np

GRAPH = """
input_stream: "image"
node { calculator: "TfLiteCustomOpResolverCalculator" output_side_packet: "OP_RESOLVER:ops" }
node {
  calculator: "ImageToTensorCalculator" input_stream: "IMAGE:image" output_stream: "TENSORS:in"
  options { [mediapipe.ImageToTensorCalculatorOptions.ext] {
    output_tensor_width: %d output_tensor_height: %d output_tensor_float_range { min: 0 max: 1 }
  } }
}
node {
  calculator: "InferenceCalculator" input_stream: "TENSORS:in" output_stream: "TENSORS:out"
  input_side_packet: "OP_RESOLVER:ops"
  options { [mediapipe.InferenceCalculatorOptions.ext] { model_path: %s delegate { tflite {} } } }
}
"""
SPLIT = """
node {
  calculator: "SplitTensorVectorCalculator" input_stream: "out" %s
  options { [mediapipe.SplitVectorCalculatorOptions.ext] { %s } }
}
"""
OUTPUT = """
output_stream: "floats_%d"
node {
  calculator: "TensorsToFloatsCalculator"
  input_stream: "TENSORS:out_%d" output_stream: "FLOATS:floats_%d"
}
"""


def main(model: str, arrays: str, count: str) -> None:
    image, found = np.load(arrays)["image"], {}
    text = GRAPH % (image.shape[1], image.shape[0], json.dumps(model))
    places = range(int(count))
    streams = " ".join(f'output_stream: "out_{at}"' for at in places)
    text += SPLIT % (streams, " ".join(f"ranges {{ begin: {at} end: {at + 1} }}" for at in places))
    text += "".join(OUTPUT % (at, at, at) for at in places)
    graph = mediapipe.CalculatorGraph(graph_config=text)

    def keep(name: str, packet: object) -> None:
        found[name] = mediapipe.packet_getter.get_float_list(packet)

    names = [f"floats_{at}" for at in places]
    for name in names:
        graph.observe_output_stream(name, keep)
    graph.start_run()
    frame = mediapipe.packet_creator.create_image_frame(
        image, image_format=mediapipe.ImageFormat.SRGB
    )
    graph.add_packet_to_input_stream("image", frame.at(0))
    graph.close()
    np.savez(arrays, *(found[name] for name in names))


if __name__ == "__main__":
    main(*sys.argv[1:])
