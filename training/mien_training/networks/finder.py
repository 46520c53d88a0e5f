"""The person finder: the parser's encoder under a head that marks each person's centre."""

from torch import Tensor, nn
from torch.nn import functional as F

from mien_training.networks.layers import conv_bn_relu
from mien_training.networks.parser import ParserNetwork


class FinderNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.down = ParserNetwork().down
        self.context = nn.Sequential(conv_bn_relu(256, 96), conv_bn_relu(96, 128))
        self.merge = conv_bn_relu(128, 64)
        self.predict = nn.Conv2d(64, 5, 1)
        nn.init.constant_(self.predict.get_parameter("bias")[:1], -4)  # nearly everywhere is nobody

    def forward(self, pixels: Tensor) -> Tensor:
        """[batch, 5, height / 8, width / 8]: a logit, the centre's offset and the log size."""
        middle = self.down[1](self.down[0](pixels))
        context = F.interpolate(self.context(self.down[2](middle)), scale_factor=2.0)
        return self.predict(self.merge(middle + context))  # type: ignore[no-any-return]
