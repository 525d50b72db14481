"""The command line. Heavy imports wait until a command runs, so that help and mistakes come back at once."""

import argparse
import logging
import os
import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .commands.progress import Bar

_STAGES = ("sketch", "palette", "image")
_PARTS = ("image", "cascade", "ablations", "flats", "illustration", "vae", "speed", "sd15")


def _generate(args: argparse.Namespace, bar: Bar) -> None:
    from .commands.generate import generate

    generate(args, bar)


@contextmanager
def _device_of_this_process(name: str | None) -> Iterator[Any]:
    """Under torchrun, each process joins the group and takes the GPU of its local rank."""
    import torch

    from .networks.device import Placement

    device = Placement(name).device
    if "WORLD_SIZE" not in os.environ:
        yield device
        return
    if device.type != "cpu":
        torch.accelerator.set_device_index(device := torch.device(device.type, int(os.environ["LOCAL_RANK"])))
    torch.distributed.init_process_group(torch.distributed.get_default_backend_for_device(device))
    try:
        yield device
    finally:
        torch.distributed.destroy_process_group()


def _job(args: argparse.Namespace, **more: Any) -> Any:
    from .training.run import Job

    stages = list(dict.fromkeys(args.stages))
    return Job(
        args.folders,
        args.out,
        stages,
        args.minutes,
        args.steps,
        args.batch,
        args.seed,
        cache=args.cache,
        full_precision=args.fp32,
        **more,
    )


def _train(args: argparse.Namespace, bar: Bar) -> None:
    from .training.run import load_folders, train

    job = _job(args, spin=args.spin, features=args.features)
    with _device_of_this_process(args.device) as device:
        train(
            job, load_folders(job, bar.on_picture), device, lambda network, *state: bar.on_step(network.stage, *state)
        )


def _import_comfyui(args: argparse.Namespace, device: Any) -> None:
    from .host.boot import import_comfyui

    if not args.comfyui:
        raise ValueError("This runs on ComfyUI's code. Give its folder with --comfyui, or set COMFYUI_PATH.")
    if args.checkpoint and not args.checkpoint.is_file():
        raise FileNotFoundError(f"The checkpoint {args.checkpoint} is missing.")
    import_comfyui(
        args.comfyui,
        ["--use-pytorch-cross-attention", *["--cpu"] * (device.type == "cpu"), *shlex.split(args.comfyui_flags)],
    )


def _tune(args: argparse.Namespace, bar: Bar) -> None:
    job = _job(args)
    with _device_of_this_process(args.device) as device:
        _import_comfyui(args, device)
        from .host.tuning import tune

        tune(job, args.checkpoint, args.side, args.rank, bar.on_picture, bar.on_step)


def _benchmark(args: argparse.Namespace, bar: Bar) -> None:
    with _device_of_this_process(args.device) as device:
        if args.checkpoint or args.comfyui or "vae" in (args.parts or ()):
            _import_comfyui(args, device)
        from .benchmark.run import benchmark
        from .benchmark.setting import Setting

        benchmark(Setting(args, device, bar.show))


def _positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not 1 or more")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m sketchbridge", description="Sketch, flat colours, finished image.")
    commands = parser.add_subparsers(required=True, metavar="command")

    def command(run: Any, name: str, text: str) -> Any:
        sub = commands.add_parser(name, help=text, description=text)
        sub.set_defaults(run=run)
        sub.add_argument("--out", type=Path, required=True, help="the folder for the results")
        sub.add_argument("--seed", type=int, default=0)
        sub.add_argument("--device", help="such as cuda, mps or cpu (default: the accelerator, if there is one)")
        return sub.add_argument

    generate = command(_generate, "generate", "run the cascade, or render a drawing or a folder of drawings")
    generate("--drawing", type=Path, help="lines to colour and render, or a folder of them (default: draw a sketch)")
    generate("--hints", type=Path, help="dabs of colour for the drawing, or a folder of them under the same names")
    generate("--flats-only", action="store_true", help="stop at the flats")
    generate("--layers", choices=("psd", "ora"), help="also save a layered file")
    generate("--swatches", default="", help="hex colours for the regions that have no hint")
    generate("--count", type=_positive, default=1)
    generate("--width", type=_positive, default=512)
    generate("--height", type=_positive, default=512)
    generate("--realism", type=float, default=0.6, help="from 0 to 1 (default: 0.6)")
    generate("--light", default="upper left", help="such as top or 'lower right' (default: 'upper left')")
    generate("--keep-ink", default="auto", choices=("auto", "on", "off"), help="lay the drawing's ink on the picture")
    generate(
        "--undabbed",
        default="auto",
        choices=("auto", "own colours", "proposals", "empty"),
        help="what regions with no dab get",
    )
    generate("--subject", default="", help="flowers for the photographic look, or a subfolder's name from training")

    train = command(_train, "train", "train the small stages on folders of pictures")
    train("--spin", action="store_true", help="turn the pictures freely, for subjects with no upright")
    train("--features", type=Path, help="an ImageNet ResNet-18 as safetensors, for better texture")
    tune = command(_tune, "tune", "tune an SD-v1.5 checkpoint as a bridge")
    tune("--side", type=int, default=512, help="the training size in pixels")
    tune("--rank", type=int, default=16, help="the LoRA's rank")
    for add, stages in (train, _STAGES), (tune, _STAGES[2:]):
        add("folders", type=Path, nargs="+", metavar="FOLDER")
        add("--stages", nargs="+", choices=_STAGES, default=stages, help=f"default: {' '.join(stages)}")
        add("--minutes", type=float, help="for all the stages together (default: 30)")
        add("--steps", type=_positive, help="for each stage, in place of minutes")
        add("--batch", type=_positive, help="over all processes")
        add("--cache", type=Path, help="for derived layers (default: OUT/cache)")
        add("--fp32", action="store_true", help="no mixed precision")

    benchmark = command(_benchmark, "benchmark", "measure Sketchbridge and its peers in one run")
    benchmark("photos", type=Path, help="the photos to judge on")
    benchmark("--parts", nargs="+", choices=_PARTS, help="default: all that the other options allow")
    benchmark("--count", type=_positive, default=192, help="photos for each small model's row")
    benchmark("--inked", type=Path, help="NAME.lines.png and NAME.flats.png pairs to judge flats and shading on")
    benchmark("--drawings", type=Path, nargs="+", default=[], help="more line drawings, to colour with no dabs")
    benchmark("--pairs", type=Path, nargs="+", default=[], help="as --inked, with a true NAME.render.png for each")
    benchmark("--sketches", type=Path, help="drawings to judge sketches against (default: the photos' own lines)")
    benchmark(
        "--train-photos",
        type=Path,
        nargs="+",
        default=[],
        help="what the weights learnt from: for the check for copies",
    )
    benchmark("--vae-count", type=_positive, default=24, help="photos for the colour pull on the real VAE")
    benchmark("--controlnet", type=Path)
    benchmark("--prompt", default="a photo of a {subject}", help="{subject} is a photo's subfolder")
    benchmark("--sd15-count", type=_positive, default=48, help="photos for each SD-v1.5 row")
    benchmark("--timing-only", action="store_true", help="for a checkpoint of random weights: no quality figures")
    for add in generate, benchmark:
        add("--weights", type=Path, help="a folder from the train command (default: the bundled weights)")
    for add in tune, benchmark:
        add("--checkpoint", type=Path, required=add is tune, help="an SD-v1.5 checkpoint")
        add(
            "--comfyui",
            type=Path,
            default=os.environ.get("COMFYUI_PATH"),
            help="ComfyUI's folder (default: COMFYUI_PATH)",
        )
        add("--comfyui-flags", default="", help="such as --comfyui-flags='--lowvram'")
    return parser


def main(arguments: Sequence[str] | None = None) -> None:
    args, bar = _parser().parse_args(arguments), Bar()
    logging.basicConfig(format="%(message)s")
    try:
        try:
            args.run(args, bar)
        finally:
            bar.bar.close()
    except (ValueError, OSError, FloatingPointError, ImportError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
    print(f"Saved in {args.out}")
