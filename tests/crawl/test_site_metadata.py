"""Metadata that is given for a whole site."""


def test_it_stays_with_the_site_and_follows_a_change(kb, site):
    site.page("/", "Descale the kettle once a month.")

    def product(**options):
        kb.index(site.url, name="help", rate=1000, **options)
        return kb.page("help/").metadata.get("product")

    assert product(metadata={"product": "hub"}) == product() == "hub"
    assert ("/", 304) in site.log
    assert product(metadata={"product": "lamp"}) == "lamp"
    assert product(metadata={}) is None
