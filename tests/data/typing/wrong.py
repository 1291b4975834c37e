"""Each line after the imports is a mistake that a type checker has to report."""

from gluonaug import pipelines
from gluonaug import transforms as T

T.Resize()
T.Resize("224")
T.Resize(224.5)
T.Resize(["224", "224"])
T.Resize(224, interpolation="bicubik")
T.Resize(224, sise=3)
T.Normalize(0.5, 0.5, p=0.5)
T.GaussianBlur(3, 1.0, 0.5)
T.RandomFlipLeftRight(p="often")
T.Compose([T.Invert(), 3])
T.Compose([], seed="a")
T.ColorJitter(0.4)
T.Sample()
T.Sample(None, bboxes=[[0, 0, 1, 1]])
T.Sample(None, box_format="pascal")
T.Invert()(image=0)
T.Invert()(0, epoch="first")
T.Resize(8).size = 9
pipelines.run(3, "in", "out")
pipelines.Loader("in", batch_size="64")
