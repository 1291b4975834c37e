"""Well-known datasets in miniature: each is carried, or refused with the option that settles it."""

import json
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np
import pytest
from folders import contents
from labelled import (
    BOX,
    CROP,
    HEIGHT,
    WIDTH,
    as_drawn,
    box_as_drawn,
    coco_json,
    labelme_json,
    make,
    paletted,
    photo,
    pictures_in,
    regions,
    voc_boxes,
    voc_xml,
    yolo_boxes,
    yolo_line,
)
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageFilter

from gluonaug.pipelines import DatasetError, run

CORNERS = [[20, 14], [44, 14], [44, 32], [20, 32]]
MASKS = {
    "ids": lambda name: regions(name, (0, 7, 26, 255)),
    "two": lambda name: regions(name, (0, 255)),
    "bit": lambda name: regions(name) > 0,
    "deep": lambda name: regions(name, (0, 26001, 26002)),
    "palette": lambda name: paletted(regions(name, (0, 1, 2, 255))),
    "colour": lambda name: paletted(regions(name, (0, 20, 41))).convert("RGB"),
    "soft": lambda name: Image.fromarray(regions(name, (0, 255))).filter(ImageFilter.BoxBlur(1)),
    "mostly empty": lambda name: regions(name, (0, 255 * ("3" in name))),
    "depth": lambda name: np.asarray(photo(name, "L")) * np.uint16(30),
    "photo": photo,
}
DOCUMENTS = {
    "yolo": lambda name: yolo_line(),
    "voc": lambda name: voc_xml(("cat", BOX)),
    "labelme": lambda name: labelme_json(("cat", "polygon", CORNERS)),
    "cityscapes": lambda name: {
        "imgHeight": HEIGHT,
        "imgWidth": WIDTH,
        "objects": [{"label": "car", "polygon": np.clip(CORNERS, 0, [43, 31]).tolist()}],
    },
}


class Layout(NamedTuple):
    """Paths have {s} for the split and {n} for a number. The first of `splits` is for training."""

    image: str
    labels: dict[str, str]  # a key of MASKS or DOCUMENTS, or else the file's text
    splits: tuple[str, ...] = ("",)
    more: dict = {}  # noqa: RUF012
    refusal: str = ""
    remedy: dict = {}  # noqa: RUF012


def names(pattern):
    return [pattern.format(n=n) for n in (1, 2, 3)]


def lines(pattern):
    return "\n".join(names(pattern)) + "\n"


TV, NONE = ("train", "val"), {"dataset": "none"}
LAYOUTS = {
    "Pascal VOC": Layout(
        "VOC2012/JPEGImages/{s}_00003{n}.jpg",
        {
            "VOC2012/Annotations/{s}_00003{n}.xml": "voc",
            "VOC2012/SegmentationClass/{s}_00003{n}.png": "palette",
            "VOC2012/SegmentationObject/{s}_00003{n}.png": "palette",
        },
        ("2007", "2008"),
        {
            "VOC2012/ImageSets/Main/train.txt": lines("2007_00003{n}"),
            "VOC2012/ImageSets/Main/val.txt": lines("2008_00003{n}"),
            "VOC2012/ImageSets/Main/train_val.txt": lines("2008_00003{n} -1"),
            "VOC2012/ImageSets/Main/trainval.txt": lines("2007_00003{n}") + lines("2008_00003{n}"),
        },
    ),
    "COCO": Layout(
        "{s}2017/{s}0{n}.jpg",
        {},
        TV,
        {f"annotations/instances_{s}2017.json": coco_json(names(s + "0{n}.jpg")) for s in TV},
    ),
    "Cityscapes": Layout(
        "leftImg8bit/{s}/{s}ia/{s}ia_000000_00001{n}_leftImg8bit.png",
        {
            "gtFine/{s}/{s}ia/{s}ia_000000_00001{n}_gtFine_color.png": "colour",
            "gtFine/{s}/{s}ia/{s}ia_000000_00001{n}_gtFine_labelIds.png": "ids",
            "gtFine/{s}/{s}ia/{s}ia_000000_00001{n}_gtFine_instanceIds.png": "deep",
            "gtFine/{s}/{s}ia/{s}ia_000000_00001{n}_gtFine_polygons.json": "cityscapes",
        },
        TV,
        {"README": "Cityscapes", "license.txt": "Terms"},
    ),
    "ADE20K": Layout(
        "images/{s}/ADE_{s}_0000000{n}.jpg",
        {"annotations/{s}/ADE_{s}_0000000{n}.png": "ids"},
        ("training", "validation"),
        {
            "objectInfo150.txt": "Idx\tRatio\tTrain\tVal\tName\n1\t0.1576\t11664\t1172\twall\n",
            "sceneCategories.txt": lines("ADE_training_0000000{n} airport"),
        },
    ),
    "CamVid, SegNet's": Layout(
        "{s}/{s}TP_00669{n}.png",
        {"{s}annot/{s}TP_00669{n}.png": "ids"},
        TV,
        {
            f"{s}.txt": lines(
                f"/CamVid/{s}/{s}TP_00669{{n}}.png /CamVid/{s}annot/{s}TP_00669{{n}}.png"
            )
            for s in TV
        },
    ),
    "CamVid, Kaggle's": Layout(
        "{s}/0001TP_00921{n}.png",
        {"{s}_labels/0001TP_00921{n}_L.png": "colour"},
        TV,
        {"class_dict.csv": "name,r,g,b\nBridge,0, 128, 64\n"},
    ),
    "Oxford-IIIT Pet": Layout(
        "images/{s}_10{n}.jpg",
        {"annotations/trimaps/{s}_10{n}.png": "ids", "annotations/xmls/{s}_10{n}.xml": "voc"},
        ("Abyssinian", "great_pyrenees"),
        {
            "annotations/trainval.txt": lines("Abyssinian_10{n} 1 1 1"),
            "annotations/test.txt": lines("great_pyrenees_10{n} 16 2 10"),
            "annotations/list.txt": "#Image CLASS-ID SPECIES\n" + lines("Abyssinian_10{n} 1 1 1"),
        },
    ),
    "KITTI semantics": Layout(
        "{s}/image_2/00000{n}_10.png",
        {
            "{s}/semantic/00000{n}_10.png": "ids",
            "{s}/semantic_rgb/00000{n}_10.png": "colour",
            "{s}/instance/00000{n}_10.png": "deep",
        },
        ("training", "testing"),
    ),
    "ISIC 2018": Layout(
        "ISIC2018_Task1-2_{s}_Input/ISIC_000000{n}.jpg",
        {"ISIC2018_Task1_{s}_GroundTruth/ISIC_000000{n}_segmentation.png": "two"},
        ("Training", "Validation"),
    ),
    "DRIVE": Layout(
        "{s}/images/2{n}_{s}.tif",
        {"{s}/1st_manual/2{n}_manual1.gif": "two", "{s}/mask/2{n}_{s}_mask.gif": "two"},
        ("training", "test"),
    ),
    "DAVIS": Layout(
        "JPEGImages/480p/{s}/0000{n}.jpg",
        {"Annotations/480p/{s}/0000{n}.png": "palette"},
        ("bear", "camel"),
        {"ImageSets/2017/train.txt": "bear\n", "ImageSets/2017/val.txt": "camel\n"},
    ),
    "Mapillary Vistas": Layout(
        "{s}/images/_Xk-{n}qZ.jpg",
        {
            "{s}/v2.0/labels/_Xk-{n}qZ.png": "palette",
            "{s}/v2.0/instances/_Xk-{n}qZ.png": "deep",
            "{s}/v2.0/polygons/_Xk-{n}qZ.json": "cityscapes",
        },
        ("training", "validation"),
        {"config_v2.0.json": {"labels": [{"name": "bird", "color": [165, 42, 42]}]}},
    ),
    "BDD100K": Layout(
        "images/10k/{s}/a21d551{n}-651ee905.jpg",
        {
            "labels/sem_seg/masks/{s}/a21d551{n}-651ee905.png": "ids",
            "labels/sem_seg/colormaps/{s}/a21d551{n}-651ee905.png": "colour",
        },
        TV,
    ),
    "BDD100K, early": Layout(
        "seg/images/{s}/a21d551{n}.jpg", {"seg/labels/{s}/a21d551{n}_train_id.png": "ids"}, TV
    ),
    "LoveDA": Layout(
        "{s}/Urban/images_png/{n}.png", {"{s}/Urban/masks_png/{n}.png": "ids"}, ("Train", "Val")
    ),
    "Inria": Layout("{s}/images/austin{n}.tif", {"{s}/gt/austin{n}.tif": "two"}, ("train", "test")),
    "DeepGlobe": Layout(
        "{s}/10069{n}_sat.jpg",
        {"{s}/10069{n}_mask.png": "colour"},
        ("train", "valid"),
        {
            "metadata.csv": "image_id,split,sat_image_path,mask_path\n"
            + lines("10069{n},train,train/10069{n}_sat.jpg,train/10069{n}_mask.png")
        },
    ),
    "DUTS": Layout(
        "DUTS-{s}/DUTS-{s}-Image/ILSVRC2012_test_0000000{n}.jpg",
        {"DUTS-{s}/DUTS-{s}-Mask/ILSVRC2012_test_0000000{n}.png": "soft"},
        ("TR", "TE"),
    ),
    "MVTec AD": Layout(
        "bottle/test/broken{s}/00{n}.png",
        {"bottle/ground_truth/broken{s}/00{n}_mask.png": "two"},
        more=dict.fromkeys(
            names("bottle/train/good/00{n}.png") + names("bottle/test/good/00{n}.png")
        ),
        remedy={"split": "all"},
    ),
    "LGG MRI": Layout(
        "TCGA_CS_4941/TCGA_CS_4941_{n}.tif",
        {"TCGA_CS_4941/TCGA_CS_4941_{n}_mask.tif": "mostly empty"},
    ),
    "BUSI": Layout(
        "benign/benign ({n}).png",
        {"benign/benign ({n})_mask.png": "bit", "benign/benign ({n})_mask_1.png": "bit"},
    ),
    "SUIM": Layout(
        "{s}/images/d_r_{n}_.jpg", {"{s}/masks/d_r_{n}_.bmp": "colour"}, ("train_val", "TEST")
    ),
    "Cell Tracking Challenge": Layout("01/t00{n}.tif", {"01_GT/SEG/man_seg00{n}.tif": "deep"}),
    "A folder for each case": Layout("case{n}/image.png", {"case{n}/mask.png": "two"}),
    "No telling names": Layout("scans/{n}.png", {"drawn/{n}.png": "ids"}),
    "Side by side": Layout("{n}.jpg", {"{n}.png": "ids"}),
    "Numbered by role": Layout("data/img_{n}.png", {"data/mask_{n}.png": "two"}),
    "Ultralytics": Layout(
        "images/{s}/{n}.jpg",
        {"labels/{s}/{n}.txt": "yolo"},
        TV,
        {"data.yaml": "train: images/train\nval: images/val\nnames: [cat]"},
    ),
    "Darknet": Layout(
        "obj/{s}{n}.jpg",
        {"obj/{s}{n}.txt": "yolo"},
        ("a", "b"),
        {"train.txt": lines("data/obj/a{n}.jpg"), "test.txt": lines("data/obj/b{n}.jpg")},
    ),
    "Roboflow YOLO": Layout(
        "{s}/images/{n}_jpg.rf.0a1b.jpg",
        {"{s}/labels/{n}_jpg.rf.0a1b.txt": "yolo"},
        ("train", "valid", "test"),
        {
            "data.yaml": "train: ../train/images\nval: ../valid/images\nnc: 1\nnames: ['cat']",
            "README.roboflow.txt": "Exported on 3 May.\n* Resize to 640x640\n",
        },
    ),
    "Roboflow COCO": Layout(
        "{s}/{n}.jpg",
        {},
        ("train", "valid"),
        {f"{s}/_annotations.coco.json": coco_json(names("{n}.jpg")) for s in ("train", "valid")},
    ),
    "Roboflow VOC": Layout("{s}/{n}.jpg", {"{s}/{n}.xml": "voc"}, ("train", "valid")),
    "Roboflow masks": Layout(
        "{s}/{n}.jpg",
        {"{s}/{n}_mask.png": "ids"},
        ("train", "valid"),
        {"train/_classes.csv": "Pixel Value, Class\n0, background\n1, cat\n2, dog\n3, eel\n"},
    ),
    "LabelMe": Layout("{n}.jpg", {"{n}.json": "labelme"}),
    # These stop, and go on with the option that the message gives.
    "Penn-Fudan": Layout(
        "PNGImages/FudanPed0000{n}.png",
        {"PedMasks/FudanPed0000{n}_mask.png": "palette"},
        more=dict.fromkeys(
            names("Annotation/FudanPed0000{n}.txt"),
            '# Compatible with PASCAL\nBounding box for object 1 "Person" : (16, 18) - (30, 43)\n',
        ),
        refusal="Annotation/FudanPed00001.txt and 2 more: .*--dataset masks",
        remedy={"dataset": "masks"},
    ),
    "Kvasir-SEG": Layout(
        "images/cju{n}qk.jpg",
        {"masks/cju{n}qk.jpg": "two"},
        more={"kavsir_bboxes.json": {n: {"bbox": [{"xmin": 3}]} for n in names("cju{n}qk")}},
        refusal="kavsir_bboxes.json: .*--dataset masks",
        remedy={"dataset": "masks"},
    ),
    "Carvana": Layout(
        "{s}/00087a6bd4dc_0{n}.jpg",
        {"{s}_masks/00087a6bd4dc_0{n}_mask.gif": "palette"},
        ("train", "test"),
        {"train_masks.csv": "img,rle_mask\n" + lines("00087a6bd4dc_0{n}.jpg,879386 40 881253 141")},
        "train_masks.csv: 'rle_mask' holds positions",
        {"dataset": "masks"},
    ),
    "LEVIR-CD": Layout(
        "{s}/A/{s}_{n}.png",
        {"{s}/B/{s}_{n}.png": "photo", "{s}/label/{s}_{n}.png": "two"},
        TV,
        refusal="fits both .*--images A with --twins B",
        remedy={"images": "A", "twins": "B"},
    ),
    "NYU Depth": Layout(
        "nyu2_{s}/0000{n}_colors.png",
        {"nyu2_{s}/0000{n}_depth.png": "depth"},
        ("train", "test"),
        refusal=r'looks like a depth map. Add --depth "\*_depth.png"',
        remedy={"depth": "*_depth.png"},
    ),
    "KITTI objects": Layout(
        "training/image_2/00000{n}.png",
        {},
        more=dict.fromkeys(
            names("training/label_2/00000{n}.txt"),
            "Car 0.00 0 -1.58 587.01 173.33 614.12 200.12 1.65 1.67 3.64 -0.65 1.71 46.70 -1.59\n",
        ),
        refusal="KITTI labels",
        remedy=NONE,
    ),
    "DOTA": Layout(
        "images/P000{n}.png",
        {},
        more=dict.fromkeys(
            names("labelTxt/P000{n}.txt"),
            "imagesource:GoogleEarth\ngsd:0.1\n1 2 9 2 9 8 1 8 ship 0\n",
        ),
        refusal="DOTA labels",
        remedy=NONE,
    ),
    "VisDrone": Layout(
        "images/0000001_0000{n}_d.jpg",
        {},
        more=dict.fromkeys(names("annotations/0000001_0000{n}_d.txt"), "684,8,273,116,0,0,0,0\n"),
        refusal="VisDrone or MOT labels",
        remedy=NONE,
    ),
    "WIDER FACE": Layout(
        "WIDER_train/images/0--Parade/0_Parade_{n}.jpg",
        {},
        more={
            "wider_face_split/wider_face_train_bbx_gt.txt": lines(
                "0--Parade/0_Parade_{n}.jpg\n1\n449 330 122 149 0 0 0 0 0 0"
            )
        },
        refusal="wider_face_train_bbx_gt.txt",
        remedy=NONE,
    ),
    "MOT17": Layout(
        "MOT17-02/img1/00000{n}.jpg",
        {},
        more={"MOT17-02/gt/gt.txt": lines("{n},1,912,484,97,109,0,7,1")},
        refusal="gt.txt: VisDrone or MOT labels",
        remedy=NONE,
    ),
    "CUB-200": Layout(
        "images/001.Albatross/Albatross_{n}.jpg",
        {},
        more={
            "images.txt": lines("{n} 001.Albatross/Albatross_{n}.jpg"),
            "bounding_boxes.txt": lines("{n} 60.0 27.0 325.0 304.0"),
        },
        refusal="bounding_boxes.txt",
        remedy=NONE,
    ),
    "Open Images": Layout(
        "train/000a1249af2bc5f{n}.jpg",
        {},
        more={
            "train-annotations-bbox.csv": "ImageID,LabelName,XMin,XMax,YMin,YMax\n"
            + lines("000a1249af2bc5f{n},/m/01g317,0.1,0.5,0.2,0.6")
        },
        refusal="'XMin' holds positions|'YMax' holds positions",
        remedy=NONE,
    ),
    "Global Wheat": Layout(
        "train/b6ab77fd{n}.jpg",
        {},
        more={
            "train.csv": "image_id,width,bbox\n" + lines('b6ab77fd{n},64,"[8.0, 2.0, 5.0, 3.0]"')
        },
        refusal="'bbox' holds positions",
        remedy=NONE,
    ),
    "CVAT": Layout(
        "images/{n}.jpg",
        {},
        more={
            "annotations.xml": "<annotations><meta/>"
            + lines('<image name="{n}.jpg"><box xtl="1" ytl="2" xbr="5" ybr="6"/></image>')
            + "</annotations>"
        },
        refusal="CVAT labels",
        remedy=NONE,
    ),
    "CreateML": Layout(
        "{n}.jpg",
        {},
        more={
            "_annotations.createml.json": [
                {"image": name, "annotations": [{"coordinates": {"x": 9, "y": 9, "width": 4}}]}
                for name in names("{n}.jpg")
            ]
        },
        refusal="createml.json: .* holds positions",
        remedy=NONE,
    ),
    "Data Science Bowl": Layout(
        "ab{n}/images/ab{n}.png",
        {},
        more={name: regions(name) for name in names("ab{n}/masks/cd{n}{n}.png")},
        refusal="looks like a mask, but no image has its name",
        remedy={"images": "images"},
    ),
}


def read_boxes(path, size):
    if path.suffix == ".json":
        document = json.loads(path.read_text())
        if "shapes" in document:
            points = np.array(document["shapes"][0]["points"])
            return [[*points.min(axis=0), *points.max(axis=0)]]
        points = np.array(document["objects"][0]["polygon"])
        return [[*points.min(axis=0), *points.max(axis=0) + 1]]
    return (voc_boxes if path.suffix == ".xml" else yolo_boxes)(path, size)


@pytest.mark.parametrize("name", LAYOUTS)
def test_labels_follow_or_the_job_is_refused(tmp_path, name):
    layout, root, out = LAYOUTS[name], tmp_path / "in", tmp_path / "out"
    cases = {
        layout.image.format(s=s, n=n): (
            s,
            {p.format(s=s, n=n): k for p, k in layout.labels.items()},
        )
        for s in layout.splits
        for n in (1, 2, 3)
    }
    labels = {
        path: (MASKS | DOCUMENTS)[k](path) for _, own in cases.values() for path, k in own.items()
    }
    make(root, dict.fromkeys(cases) | labels | layout.more)
    if layout.refusal:
        with pytest.raises(DatasetError, match=layout.refusal):
            run(CROP, root, out)
        assert not contents(out)
    assert run(CROP, root, out, copies=2, **layout.remedy).ok

    rows = pictures_in(out)
    assert {row["source"] for row in rows} - set(layout.more) == set(cases)
    for source, (split, own) in cases.items():
        made = [row for row in rows if row["source"] == source]
        assert [bool(row["drawn"]) for row in made] == (
            [True] * 2 if split == layout.splits[0] else [False]
        )
        for row in made:
            size = Image.open(out / row["output"]).size
            assert len(row.get("companions", [])) == len(own)
            for path, kind in own.items():
                # A label's name is its source's, with the copy's number where the picture has it.
                plain = PurePosixPath(path).with_suffix("").as_posix()
                tag = f"_{row['copy']}" * bool(row["drawn"])
                stems = {
                    PurePosixPath(each).with_suffix("").as_posix(): each
                    for each in row["companions"]
                }
                places = range(len(plain) + 1)
                [written] = {
                    stems[n] for at in places if (n := plain[:at] + tag + plain[at:]) in stems
                }
                if kind in MASKS:
                    expected = as_drawn(row, np.asarray(Image.open(root / path)))
                    assert_array_equal(Image.open(out / written), expected)
                else:
                    slack = 1 if kind == "cityscapes" else 1e-3
                    assert_allclose(
                        read_boxes(out / written, size), [box_as_drawn(row)], atol=slack
                    )
    for path in (path for path in layout.more if "coco" in path or "instances" in path):
        document = json.loads((out / path).read_text())
        for image, found in zip(document["images"], document["annotations"], strict=True):
            folder = path.split("/")[0] if "coco" in path else path[22:-5]
            [row] = [row for row in rows if row["output"] == f"{folder}/{image['file_name']}"]
            x, y, width, height = found["bbox"]
            assert [x, y, x + width, y + height] == box_as_drawn(row)
    # What was written is a dataset of the same kind.
    again = run(CROP, out, tmp_path / "again", dry_run=True, **{"split": "all"} | layout.remedy)
    assert again.written == len(rows)
