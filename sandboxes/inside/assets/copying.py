"""Copies assets into the entry, and writes the JavaScript that loads them."""

import filecmp
import json
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import quote

from .index import Asset
from .listing import measures

FOLDER = "assets"

_LOADERS = {".hdr": "HDRLoader", ".exr": "EXRLoader", ".glb": "GLTFLoader", ".gltf": "GLTFLoader"}
_SUFFIXES = {"hdri": "Sky", "material": "Material"}
# What MeshStandardMaterial needs in order to show each map.
_MAP_SETTINGS = {
    "color": "map: {srgb},",
    "normal": "normalMap: {linear},",
    "roughness": "roughnessMap: {linear},",
    "metalness": "metalnessMap: {linear}, metalness: 1,",
    "ao": "aoMap: {linear},",
    "emission": "emissiveMap: {srgb}, emissive: 0xffffff,",
    "opacity": "alphaMap: {linear}, alphaTest: 0.5,",
    "displacement": "// For a finely divided mesh: displacementMap: {linear}, displacementScale: 0.05,",
}


def copy_files(asset: Asset, library: Path, output: Path) -> list[str]:
    """Copy an asset's files into the entry, keeping any already there. Returns the kept ones that were edited."""
    edited = []
    for name in asset.files:
        target = output / FOLDER / name
        if not target.is_file() or target.is_symlink():
            target.parent.mkdir(parents=True, exist_ok=True)
            partial = target.with_name(f".{target.name}.partial")
            try:
                shutil.copyfile(library / name, partial)
                partial.replace(target)
            finally:
                partial.unlink(missing_ok=True)
        elif not filecmp.cmp(library / name, target, shallow=False):
            edited.append(f"{FOLDER}/{name}")
    return edited


def loading_code(assets: Sequence[Asset]) -> str:
    """The JavaScript that loads these assets, for a module script that has THREE and a `scene`."""
    loaders = sorted({_loader(asset) for asset in assets if asset.kind != "material"})
    lines = [f"import {{ {loader} }} from 'three/addons/loaders/{loader}.js';" for loader in loaders]
    taken: set[str] = set()
    for asset in assets:
        name = _variable(asset, taken)
        write = {"hdri": _hdri, "material": _material}.get(asset.kind, _model)
        lines += ["", f"// {asset.id}: {measures(asset)}", *write(asset, name)]
    return "\n".join(lines).strip()


def _variable(asset: Asset, taken: set[str]) -> str:
    first, *rest = re.findall(r"[a-z0-9]+", asset.name)
    stem = "_" * first[0].isdigit() + first + "".join(map(str.capitalize, rest)) + _SUFFIXES.get(asset.kind, "Gltf")
    name = next(
        name for number in range(1, len(taken) + 2) if (name := f"{stem}{number if number > 1 else ''}") not in taken
    )
    taken.add(name)
    return name


def _loader(asset: Asset) -> str:
    return _LOADERS[Path(asset.file).suffix.lower()]


def _url(name: str) -> str:
    return f"'./{FOLDER}/{quote(name)}'"


def _text(text: str) -> str:
    """Quote text as a JavaScript string that cannot end its line or the page's script."""
    return json.dumps(text).replace("<", "\\u003c")


def _hdri(asset: Asset, name: str) -> Iterator[str]:
    yield f"const {name} = await new {_loader(asset)}().loadAsync({_url(asset.file)});"
    yield f"{name}.mapping = THREE.EquirectangularReflectionMapping;"
    yield f"scene.environment = scene.background = {name};"


def _material(asset: Asset, name: str) -> Iterator[str]:
    tile = f" Each map's repeat = the surface's size / {asset.metres[0]:g} m." if asset.metres else ""
    yield f"// Give this material to a mesh.{tile}"
    yield f"const {name}Map = async (url, colorSpace = THREE.NoColorSpace) => Object.assign("
    yield "  await new THREE.TextureLoader().loadAsync(url),"
    yield "  { colorSpace, wrapS: THREE.RepeatWrapping, wrapT: THREE.RepeatWrapping });"
    yield f"const {name} = new THREE.MeshStandardMaterial({{"
    for role, file in asset.maps.items():
        load = f"await {name}Map({_url(file)}"
        yield "  " + _MAP_SETTINGS[role].format(srgb=f"{load}, THREE.SRGBColorSpace)", linear=f"{load})")
    yield "});"


def _model(asset: Asset, name: str) -> Iterator[str]:
    yield f"const {name} = await new GLTFLoader().loadAsync({_url(asset.file)});"
    yield f"scene.add({name}.scene);"
    if asset.joints:
        yield "// For more copies, use clone() from 'three/addons/utils/SkeletonUtils.js'."
    if asset.kind == "character" and asset.parts[1:]:
        yield f"// Every part is visible at first; `assets show {asset.id}` lists them, for getObjectByName()."
    if asset.kind == "animation":
        yield "// These clips fit this skeleton. For another, use retargetClip() from the same module."
    if asset.clips:
        mixer = name.replace("Gltf", "Mixer")
        clip = min(asset.clips, key=lambda clip: ("idle" not in clip.lower(), len(clip)))
        yield f"const {mixer} = new THREE.AnimationMixer({name}.scene);  // Every frame: {mixer}.update(secondsPassed);"
        yield f"{mixer}.clipAction(THREE.AnimationClip.findByName({name}.animations, {_text(clip)})).play();"
        yield f"// Its clips: {', '.join(map(_text, asset.clips))}"
