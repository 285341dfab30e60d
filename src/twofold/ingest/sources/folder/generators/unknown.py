"""Recognises the config of a site generator whose links twofold does not work out."""

from pathlib import Path

from twofold.ingest.sources.folder.generators.config import config_text

# Each config's name, its generator, and a word that it must hold if other programs use that name too.
_CONFIGS = (
    ("astro.config.*", "Starlight", "starlight"),
    ("astro.config.*", "Astro", ""),
    ("docs.json", "Mintlify", '"navigation"'),
    ("mint.json", "Mintlify", ""),
    ("book.toml", "mdBook", ""),
    (".eleventy.*js", "Eleventy", ""),
    ("eleventy.config.*", "Eleventy", ""),
    (".gitbook.y*ml", "GitBook", ""),
    (".vuepress", "VuePress", ""),
    ("next.config.*", "Nextra", "nextra"),
    ("next.config.*", "Fumadocs", "fumadocs"),
    ("gatsby-config.*", "Gatsby", ""),
    ("rspress.config.*", "Rspress", ""),
    ("fern.config.json", "Fern", ""),
    ("retype.y*ml", "Retype", ""),
    ("docfx.json", "DocFX", ""),
    ("_quarto.y*ml", "Quarto", ""),
    ("_toc.yml", "Jupyter Book", ""),
    ("myst.yml", "MyST", ""),
    ("_config.yml", "Hexo", "source_dir"),
    ("pelicanconf.py", "Pelican", ""),
    ("zensical.toml", "Zensical", ""),
    ("zola.toml", "Zola", ""),
    ("config.toml", "Zola", "base_url"),
)


def unknown_generator_in(folder: Path) -> tuple[str, str] | None:
    """The name of such a config in the folder, and that of its generator."""
    for pattern, generator, word in _CONFIGS:
        # Many programs have a config.toml with a base_url, but Zola's pages are always in this folder.
        if generator == "Zola" and not (folder / "content").is_dir():
            continue
        for config in sorted(folder.glob(pattern)):
            if not word or word in config_text(config):
                return config.name, generator
    return None
