"""Twenty pipelines of popular public projects, restated for today's versions of their libraries.

Where a project has a class of its own for a blur, a pad or an erosion, the library's stands in.
"""

from typing import Any, NamedTuple

from other_libraries import A, timm, torch, tv_tensors, v1, v2

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Recipe(NamedTuple):
    transform: Any
    size: tuple[int, int] = (500, 375)
    """The width and height of a typical input."""
    mask: bool = False
    boxes: bool = False


def _on_pillow(*steps):
    return v1.Compose([*steps, v1.ToTensor(), v1.Normalize(MEAN, STD)])


def _on_arrays(*steps, **options):
    return A.Compose([*steps, A.Normalize(MEAN, STD), A.ToTensorV2()], **options)


def _boxes(**options):
    return {"bbox_params": A.BboxParams("pascal_voc", label_fields=["labels"], **options)}


def _torchvision():
    bicubic, to_floats = v1.InterpolationMode.BICUBIC, v2.ToDtype(torch.float32, scale=True)
    yield (
        "PyTorch's ImageNet example",
        Recipe(_on_pillow(v1.RandomResizedCrop(224), v1.RandomHorizontalFlip())),
    )
    clip = v1.Resize(224, bicubic), v1.CenterCrop(224), v1.ToTensor()
    yield (
        "CLIP",
        Recipe(v1.Compose([*clip, v1.Normalize((0.481, 0.458, 0.408), (0.269, 0.261, 0.276))])),
    )
    yield (
        "pytorch-cifar",
        Recipe(_on_pillow(v1.RandomCrop(32, padding=4), v1.RandomHorizontalFlip()), (32, 32)),
    )
    reference = [
        v1.RandomResizedCrop(176),
        v1.RandomHorizontalFlip(),
        v1.TrivialAugmentWide(interpolation=v1.InterpolationMode.BILINEAR),
        v1.PILToTensor(),
        v1.ConvertImageDtype(torch.float),
        v1.Normalize(MEAN, STD),
        v1.RandomErasing(0.1),
    ]
    yield "torchvision's classification", Recipe(v1.Compose(reference))
    simclr = [
        v1.RandomResizedCrop(96),
        v1.RandomHorizontalFlip(),
        v1.RandomApply([v1.ColorJitter(0.8, 0.8, 0.8, 0.2)], 0.8),
        v1.RandomGrayscale(0.2),
        v1.GaussianBlur(9),
        v1.ToTensor(),
    ]
    yield "SimCLR", Recipe(v1.Compose(simclr), (96, 96))
    dino = _on_pillow(
        v1.RandomResizedCrop(224, (0.4, 1), interpolation=bicubic),
        v1.RandomHorizontalFlip(),
        v1.RandomApply([v1.ColorJitter(0.4, 0.4, 0.2, 0.1)], 0.8),
        v1.RandomGrayscale(0.2),
        v1.RandomApply([v1.GaussianBlur(13)], 0.1),
        v1.RandomSolarize(128, 0.2),
    )
    yield "DINO's second view", Recipe(dino)
    ssd = [
        v2.RandomPhotometricDistort(),
        v2.RandomZoomOut({tv_tensors.Mask: 0, "others": (123, 117, 104)}),
        v2.RandomIoUCrop(),
        v2.RandomHorizontalFlip(),
    ]
    multiscale = [v2.RandomShortestSize(list(range(480, 801, 32)), 1333), v2.RandomHorizontalFlip()]
    ending = [v2.ToImage(), to_floats, v2.SanitizeBoundingBoxes(), v2.ToPureTensor()]
    for name, steps in {"SSD": ssd, "multiscale detection": multiscale}.items():
        yield f"torchvision's {name}", Recipe(v2.Compose(steps + ending), (640, 480), boxes=True)
    segmentation = [
        v2.RandomResize(260, 1040),
        v2.RandomHorizontalFlip(),
        v2.RandomCrop(480, pad_if_needed=True, fill={tv_tensors.Mask: 255, "others": 0}),
        v2.PILToTensor(),
        v2.ToDtype({torch.Tensor: torch.float32, "others": None}, scale=True),
        v2.Normalize(MEAN, STD),
    ]
    yield "torchvision's segmentation", Recipe(v2.Compose(segmentation), mask=True)


def _timm():
    deit = {"auto_augment": "rand-m9-mstd0.5-inc1", "re_prob": 0.25, "re_mode": "pixel"}
    yield "DeiT", Recipe(timm.create_transform(224, True, interpolation="bicubic", **deit))
    a2 = {"auto_augment": "rand-m7-mstd0.5-inc1", "interpolation": "random"}
    yield "timm's A2", Recipe(timm.create_transform(224, True, **a2))
    yield (
        "timm's validation",
        Recipe(timm.create_transform(224, crop_pct=0.95, interpolation="bicubic")),
    )


def _albumentations():
    camvid = [
        A.HorizontalFlip(),
        A.ShiftScaleRotate(0.1, 0.5, 0, p=1),
        A.PadIfNeeded(320, 320),
        A.RandomCrop(320, 320),
        A.GaussNoise(p=0.2),
        A.Perspective(),
        A.OneOf([A.CLAHE(), A.RandomBrightnessContrast(), A.RandomGamma()], 0.9),
        A.OneOf([A.Sharpen(), A.Blur(3), A.MotionBlur(3)], 0.9),
        A.OneOf([A.RandomBrightnessContrast(), A.HueSaturationValue()], 0.9),
    ]
    yield "segmentation_models' CamVid", Recipe(A.Compose(camvid), (480, 360), mask=True)
    pets = _on_arrays(
        A.Resize(256, 256),
        A.ShiftScaleRotate(0.2, 0.2, 30),
        A.RGBShift(25, 25, 25),
        A.RandomBrightnessContrast(0.3, 0.3),
    )
    yield "Albumentations' segmentation example", Recipe(pets, mask=True)
    yolo = _on_arrays(
        A.RandomResizedCrop((224, 224)), A.HorizontalFlip(), A.ColorJitter(0.4, 0.4, 0.4, 0)
    )
    yield "YOLOv5's classification", Recipe(yolo)
    detection = [
        A.Compose([A.SmallestMaxSize(600), A.RandomSizedBBoxSafeCrop(600, 600)], p=0.2),
        A.OneOf([A.Blur(7), A.MotionBlur(7), A.Defocus((1, 5), (0.1, 0.25), p=0.1)], 0.1),
        A.Perspective(p=0.1),
        A.HorizontalFlip(),
        A.RandomBrightnessContrast(),
        A.HueSaturationValue(p=0.1),
    ]
    detection = A.Compose(detection, **_boxes(clip=True, min_area=25))
    yield "transformers' detection example", Recipe(detection, (640, 480), boxes=True)
    blurs = A.MotionBlur(5), A.MedianBlur(5), A.GaussianBlur(5), A.GaussNoise((0.009, 0.021))
    melanoma = _on_arrays(
        A.Transpose(),
        A.VerticalFlip(),
        A.HorizontalFlip(),
        A.RandomBrightnessContrast(p=0.75),
        A.OneOf(list(blurs), 0.7),
        A.OneOf([A.OpticalDistortion(1.0), A.GridDistortion(5, 1.0), A.ElasticTransform(3)], 0.7),
        A.CLAHE(4.0, p=0.7),
        A.HueSaturationValue(10, 20, 10),
        A.ShiftScaleRotate(0.1, 0.1, 15, p=0.85),
        A.Resize(384, 384),
        A.CoarseDropout((1, 1), (144, 144), (144, 144), p=0.7),
    )
    yield "The winner of SIIM-ISIC melanoma", Recipe(melanoma, (512, 512))
    wheat = [
        A.RandomSizedCrop((800, 800), (1024, 1024), p=0.5),
        A.OneOf([A.HueSaturationValue(0.2, 0.2, 0.2), A.RandomBrightnessContrast()], 0.9),
        A.ToGray(p=0.01),
        A.HorizontalFlip(),
        A.VerticalFlip(),
        A.Resize(512, 512),
        A.CoarseDropout((8, 8), (64, 64), (64, 64)),
        A.ToTensorV2(),
    ]
    yield "EfficientDet for wheat", Recipe(A.Compose(wheat, **_boxes()), (1024, 1024), boxes=True)
    white = {"fill": 255}
    strokes = [A.Morphological((2, 2), operation) for operation in ("erosion", "dilation")]
    shifts = {"shift_limit_x": (0, 0.04), "shift_limit_y": (0, 0.03)}
    bend = [A.Affine(translate_px=(0, 5), p=1, **white), A.ElasticTransform(50, 12, p=1, **white)]
    nougat = _on_arrays(
        A.OneOf(strokes, 0.02),
        A.Affine(shear={"x": (0, 3), "y": (-3, 0)}, p=0.03, **white),
        A.ShiftScaleRotate(0, (-0.15, 0.03), 2, 2, p=0.03, **shifts, **white),
        A.GridDistortion(distort_limit=0.05, interpolation=2, p=0.04, **white),
        A.Compose(bend, p=0.04),
        A.RandomBrightnessContrast(0.1, 0.1, p=0.03),
        A.ImageCompression(quality_range=(95, 100), p=0.07),
        A.GaussNoise((0, 0.018), p=0.08),
        A.GaussianBlur((3, 3), p=0.03),
    )
    yield "Nougat, without its own Bitmap", Recipe(nougat, (672, 896))
    deepfake = [
        A.ImageCompression(quality_range=(60, 100)),
        A.GaussNoise((0.012, 0.028), p=0.1),
        A.GaussianBlur(3, p=0.05),
        A.HorizontalFlip(),
        A.LongestMaxSize(380),
        A.PadIfNeeded(380, 380),
        A.OneOf([A.RandomBrightnessContrast(), A.FancyPCA(), A.HueSaturationValue()], 0.7),
        A.ToGray(p=0.2),
        A.ShiftScaleRotate(0.1, 0.2, 10),
    ]
    yield "The winner of the Deepfake challenge", Recipe(A.Compose(deepfake), (260, 320))


def recipes():
    return dict([*_torchvision(), *_timm(), *_albumentations()])
