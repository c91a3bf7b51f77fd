import pytest

from backend.onnx_import import load_model
from backend.runner.local import start_local
from tests import strict_driver
from tests.backend.graphs import Engine, save_model


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    """A runner on a driver that poses as a Mali, under the validation layers."""
    folder = tmp_path_factory.mktemp("engine")
    log = folder / "runner.log"
    environment = strict_driver.install(folder / "driver") | strict_driver.VALIDATION
    with pytest.MonkeyPatch.context() as patch:
        for name, value in (environment | {"VKBENCH_RUNNER_LOG": str(log)}).items():
            patch.setenv(name, value)
        runner = start_local()
    with runner:
        yield Engine(runner, runner.probe(), folder, log)


@pytest.fixture(scope="session")
def every_kernel(tmp_path_factory):
    """A model that uses each kernel, and convolution both with and without a split sum."""
    path = save_model(
        tmp_path_factory.mktemp("model") / "every_kernel.onnx",
        "c = Conv(x, w, b); r = Relu(c); d = Conv<group=18>(r, depthwise); "
        "p = MaxPool<kernel_shape=[2,2]>(d); t = Transpose<perm=[0,1,3,2]>(p); s = Mul(p, t); "
        "m = GlobalAveragePool(s); f = Flatten(m); y1 = Gemm<transB=1>(f, fc); y2 = Softmax(y1); "
        "n = LayerNormalization(f, b); j = Concat<axis=0>(n, f); g = Gather<axis=1>(j, some); "
        "u = Transpose(g); v = MatMul(g, u); y3 = ReduceMax(v, some_axis); y4 = Conv(x2, deep); "
        "e = Conv<group=18>(p, depthwise); y5 = Conv(e, mix); y6 = Atan(f); "
        "sums = CumSum(x3, one); y7 = MatMul(sums, narrow); "
        "y8 = ScatterElements<axis=1>(f, places, f); y9, best = TopK(x3, some_axis); "
        "y10 = RNN<hidden_size=3>(x3, into, around); y11 = GridSample(x, grid); "
        'y12 = Resize<mode="linear">(p, , larger)',
        larger=[1, 1, 1.5, 2],
        one=1,
        places=[[*range(17, -1, -1)]],
        x3=(2, 2, 4),
        narrow=(4, 3),
        into=(1, 3, 4),
        around=(1, 3, 3),
        grid=(1, 2, 2, 2),
        mix=(5, 18, 1, 1),
        x2=(1, 64, 24, 24),
        deep=(64, 64, 3, 3),
        some=[3, 1, 17],
        some_axis=[1],
        x=(1, 3, 12, 12),
        w=(18, 3, 3, 3),
        b=(18,),
        depthwise=(18, 1, 3, 3),
        fc=(7, 18),
    )
    return load_model(path)
