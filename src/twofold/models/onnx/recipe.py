"""How an embedder is meant to be run: its pooling, its prompts, and whether it reads text in lower case."""

import hashlib
import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from twofold.errors import ModelError
from twofold.models.onnx.files import ModelFiles
from twofold.models.options import POOLINGS, without_options

log = logging.getLogger(__name__)

_POOLING_FLAGS = {"pooling_mode_cls_token": "cls", "pooling_mode_mean_tokens": "mean"}
_PASSAGE_KEYS = ("document", "passage", "corpus")
_E5_PROMPTS = ("query: ", "passage: ")
# Families that give their prompts only in their model cards.
_FAMILIES = {
    r"\be5-[\w-]*instruct": (
        "Instruct: Given a web search query, retrieve relevant passages that answer the query\nQuery: ",
        "",
    ),
    r"\be5-(small|base|large)": _E5_PROMPTS,
    r"nomic-embed-text|nomic_bert|nomic-ai/modernbert-embed": ("search_query: ", "search_document: "),
}
# E5's own configuration does not name it, so a bare copy is known by the hash of its first norm's weights.
_CHECKPOINTS = {"bb1eb6e47939955f": "e5-small-v2", "58ac8fee97a76066": "e5-base-v2"}


@dataclass(frozen=True)
class Recipe:
    pooling: str  # Empty if nothing states it.
    query_prompt: str
    passage_prompt: str
    pools_prompt: bool = True
    lower_case: bool = False

    @property
    def for_passages(self) -> tuple[object, ...]:
        """All that a stored vector depends on."""
        return self.pooling, self.passage_prompt, self.pools_prompt or not self.passage_prompt, self.lower_case


def stated_recipe(files: ModelFiles, options: Mapping[str, str]) -> Recipe:
    """The user's options come first, then the model's files, then what is known of its family."""
    folders = files.modules("Pooling") or sorted(files.folder.glob("?_Pooling"))
    config = _pooling_config(files, folders)
    pooling = options.get("pooling") or _pooling(config)
    if pooling not in ("", *POOLINGS):
        raise ModelError(f"{files.name} pools by {pooling}. Pick a model that pools by its first token or the mean.")
    query, passage = _stated_prompts(files)
    if not (query or passage or options.keys() >= {"query_prompt", "passage_prompt"}):
        query, passage = _family_prompts(files)
    return Recipe(
        pooling,
        options.get("query_prompt", query),
        options.get("passage_prompt", passage),
        pools_prompt=pooling != "mean" or config.get("include_prompt", True),
        lower_case=bool(files.json("sentence_bert_config.json").get("do_lower_case")) and not _folds_case(files),
    )


def implied_recipe(files: ModelFiles, name: str) -> Recipe:
    """The recipe of stored vectors whose revision has no digest of a recipe, such as those of release 0.1."""
    prompts = files.json("config_sentence_transformers.json").get("prompts") or {}
    query, passage = prompts.get("query") or "", prompts.get("document") or prompts.get("passage") or ""
    if not prompts and "e5-" in Path(without_options(name)).name.lower():
        query, passage = _E5_PROMPTS
    return Recipe(_pooling(_pooling_config(files, files.modules("Pooling"))) or "mean", query, passage)


def revision_of(files: ModelFiles, name: str, recipe: Recipe) -> str:
    """The files' revision, and after a `+` a digest of the recipe, unless that is the implied one."""
    if recipe.for_passages == implied_recipe(files, name).for_passages:
        return files.revision
    return f"{files.revision}+{hashlib.sha256(repr(recipe.for_passages).encode()).hexdigest()[:8]}"


def _pooling_config(files: ModelFiles, folders: list[Path]) -> dict[str, bool]:
    return dict(files.json(str(folders[0].relative_to(files.folder) / "config.json"))) if folders else {}


def _pooling(config: Mapping[str, object]) -> str:
    flags = [_POOLING_FLAGS.get(key, key) for key, on in config.items() if key.startswith("pooling_mode_") and on]
    modes = config.get("pooling_mode") or flags
    return "+".join(modes) if isinstance(modes, list) else str(modes)


def _stated_prompts(files: ModelFiles) -> tuple[str, str]:
    """An empty prompt states nothing, as sentence-transformers saves those for any model."""
    config = files.json("config_sentence_transformers.json")
    prompts, default = config.get("prompts") or {}, config.get("default_prompt_name")
    shared = "" if default in ("query", *_PASSAGE_KEYS) else prompts.get(default) or ""
    return prompts.get("query") or shared, next(filter(None, map(prompts.get, _PASSAGE_KEYS)), shared)


def _family_prompts(files: ModelFiles) -> tuple[str, str]:
    def look_up(name: str) -> tuple[str, str] | None:
        return next((prompts for pattern, prompts in _FAMILIES.items() if re.search(pattern, name.lower())), None)

    found = next(filter(None, map(look_up, _own_names(files))), None)
    if not found and look_up(Path(files.name).name):
        log.warning(
            "%s is named like a model that needs prompts, but its files do not show that it is one, so it gets none. "
            "To give them, end its name with #query_prompt=…&passage_prompt=…",
            files.name,
        )
    return found or ("", "")


def _own_names(files: ModelFiles) -> Iterator[str]:
    """What the hub and the model's files call it. A folder's name is no evidence."""
    if not Path(files.name).is_absolute():
        yield files.name
    with suppress(OSError):
        yield from re.findall(r"^# (.*)", (files.folder / "README.md").read_text("utf-8", "replace"), re.MULTILINE)[:1]
    yield from (str(files.config.get(key)) for key in ("_name_or_path", "model_type"))
    if files.is_built and files.config["model_type"] == "bert":
        from safetensors import safe_open

        # Damage is reported when the model loads.
        with suppress(Exception), safe_open(files.folder / "model.safetensors", "numpy") as weights:
            norm = weights.get_tensor("embeddings.LayerNorm.weight").astype("<f2")
            yield _CHECKPOINTS.get(hashlib.sha256(norm.tobytes()).hexdigest()[:16], "")


def _folds_case(files: ModelFiles) -> bool:
    normalizer = files.json("tokenizer.json").get("normalizer") or {}
    return any(
        one.get("lowercase") or one.get("type") == "Lowercase" for one in normalizer.get("normalizers", [normalizer])
    )
