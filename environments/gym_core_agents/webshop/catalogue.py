"""A generated catalogue: the wanted product, near misses that each lack one thing, and others."""

from random import Random
from typing import NamedTuple, Self

from pydantic import Field, model_validator

from gym_core import Params
from gym_core_agents.names import SHORT
from gym_core_agents.webshop.products import Order, Product


class Department(NamedTuple):
    name: str
    kinds: list[str]
    in_titles: list[str]
    in_features: list[str]
    options: tuple[str, ...]

    @classmethod
    def of(cls, name: str, kinds: str, in_titles: str, in_features: str, options: str) -> Self:
        return cls(
            name, kinds.split(), in_titles.split(), in_features.split(", "), (*options.split(),)
        )


# No two values of one option, or attributes of one department, are alike by the official measure.
# Nor does a value hold a colour, as "hammered" does: the official reward would read it as red.
OPTIONS = {
    "color": "black white red blue green yellow pink purple brown orange".split(),  # noqa: SIM905
    "size": "tiny small medium large huge petite jumbo mini".split(),  # noqa: SIM905
    "pattern": "plain striped dotted floral checked marbled paisley zigzag".split(),  # noqa: SIM905
    "finish": "matte glossy satin brushed frosted antique polished varnished".split(),  # noqa: SIM905
    "scent": "vanilla jasmine cedar citrus coconut almond musk cinnamon".split(),  # noqa: SIM905
}
DEPARTMENTS = {
    "in": (
        Department.of(
            "Clothing",
            "jacket sweater hoodie cardigan shirt scarf coat vest",
            "warm soft waterproof breathable stretchy casual elegant woollen",
            "machine washable, wrinkle resistant, quick drying, ethically sourced, fade proof",
            "color size pattern",
        ),
        Department.of(
            "Kitchen",
            "kettle saucepan teapot grater colander skillet pitcher whisk",
            "stainless ceramic compact heavy rustic sturdy modern nonstick",
            "dishwasher safe, heat resistant, easily cleaned, lead free, hand made",
            "size color finish",
        ),
        Department.of(
            "Electronics",
            "speaker keyboard headset charger webcam microphone router projector",
            "wireless portable rechargeable slim quiet powerful compact digital",
            "energy efficient, easily installed, dust proof, voice controlled, fully recyclable",
            "color finish size",
        ),
        Department.of(
            "Beauty",
            "shampoo lotion soap conditioner cleanser serum balm deodorant",
            "organic gentle herbal creamy soothing vegan natural fragrant",
            "cruelty free, clinically tested, long lasting, easily rinsed, locally made",
            "scent size color",
        ),
        Department.of(
            "Furniture",
            "chair desk bookcase stool sofa wardrobe bench dresser",
            "wooden foldable adjustable modern rustic sturdy padded elegant",
            "ready assembled, scratch resistant, space saving, hand made, easily cleaned",
            "finish color size",
        ),
    ),
    "out": (
        Department.of(
            "Garden",
            "hose rake shovel planter sprinkler trellis wheelbarrow hammock",
            "galvanized extendable decorative flexible rustproof ergonomic heavy wooden",
            "frost hardy, weather sealed, tangle free, easily stored, locally made",
            "size finish color",
        ),
        Department.of(
            "Pets",
            "leash collar kennel harness cushion feeder carrier muzzle",
            "reflective durable cosy chewable secure roomy padded adjustable",
            "vet approved, odour resistant, non toxic, escape proof, machine washable",
            "pattern size color",
        ),
        Department.of(
            "Camping",
            "tent lantern backpack stove flask compass mattress poncho",
            "inflatable insulated ultralight rugged windproof collapsible portable waterproof",
            "field tested, fire retardant, tear resistant, easily packed, quick drying",
            "color pattern size",
        ),
    ),
}
_FIRST_FEATURE = "Sold and sent by WebShop"
_USUAL_IN_A_TITLE = 2
_STEP = 10


class Shelf(Params):
    attributes: int = Field(ge=1, le=3, description="Wanted attributes that titles show.")
    hidden: int = Field(ge=0, le=2, description="Wanted ones that only the Features page shows.")
    options: int = Field(ge=0, le=3, description="Options to choose.")
    values: int = Field(ge=2, le=6, description="On offer, for each option.")
    near_misses: int = Field(ge=0, le=24, description="Products that lack one wanted thing.")
    others: int = Field(ge=0, le=60, description="Products of other kinds.")
    priced: bool = Field(description="The instruction limits the price.")
    decoy: bool = Field(description="Neither the first result nor the cheapest will do.")
    id_length: int = Field(ge=4, le=10, description="Characters in a product's id.")

    @model_validator(mode="after")
    def _can_mislead(self) -> Self:
        if self.decoy and not (self.near_misses > 1 and (self.priced or self.hidden)):
            raise ValueError("a decoy needs two near misses, and a price or a hidden attribute")
        return self


class Stock:
    """Draws one problem's products. Each has a brand and an id of its own."""

    def __init__(self, shelf: Shelf, distribution: str, rng: Random) -> None:
        self._shelf, self._rng = shelf, rng
        self._department = department = rng.choice(DEPARTMENTS[distribution])
        count, length = 1 + shelf.near_misses + shelf.others, shelf.id_length - 2
        self._brands = rng.sample(SHORT, count)
        self._ids = [f"B0{n:0{length}}" for n in rng.sample(range(10**length), count)]
        self._kind, *self._other_kinds = rng.sample(department.kinds, len(department.kinds))
        self._shown = rng.sample(department.in_titles, shelf.attributes)
        self._hidden = rng.sample(department.in_features, shelf.hidden)
        names = department.options[: shelf.options]
        self._options = {name: rng.choice(OPTIONS[name]) for name in names}
        self._limit = _STEP * rng.randint(3, 12) if shelf.priced else None

    def order(self) -> Order:
        shelf, rng = self._shelf, self._rng
        wants = [*self._shown, *self._hidden, *self._options, *["price"] * shelf.priced]
        target = self._product(self._kind)
        products = [
            target,
            *(self._product(self._kind, rng.choice(wants)) for _ in range(shelf.near_misses)),
            *(self._other() for _ in range(shelf.others)),
        ]
        rng.shuffle(products)
        # Enough to open each near miss, read its features and go back.
        looking = (4 if shelf.hidden else 2) * shelf.near_misses + 2 * bool(shelf.hidden)
        return Order(
            self._instruction(),
            products.index(target),
            (*self._shown, *self._hidden),
            tuple(self._options.items()),
            self._limit and float(self._limit),
            4 + shelf.options + looking + len(products) // 10,
            tuple(products),
        )

    def _instruction(self) -> str:
        described = f"{', '.join(self._shown)} {self._kind}"
        text = f"Find me {'an' if described[0] in 'aeiou' else 'a'} {described}"
        if self._hidden:
            text += f" that is {' and '.join(self._hidden)}"
        if self._options:
            text += " with " + ", and ".join(f"{k}: {v}" for k, v in self._options.items())
        return f"{text}, and price lower than {self._limit:.2f} dollars" if self._limit else text

    def _product(self, kind: str, lacking: str | None = None) -> Product:
        """Make a product with all that is wanted, but for what it is `lacking`."""
        department, shelf, rng = self._department, self._shelf, self._rng
        in_title = max(_USUAL_IN_A_TITLE, shelf.attributes)
        shown = self._mixed(self._shown, lacking, department.in_titles, in_title)
        hidden = self._mixed(self._hidden, lacking, department.in_features, max(1, shelf.hidden))
        options = {
            name: self._mixed(
                [value], value if name == lacking else None, OPTIONS[name], shelf.values
            )
            for name, value in self._options.items()
        }
        limit = 100 * (self._limit or 10 * _STEP)
        cents = (
            rng.randint(limit + 1, 2 * limit) if lacking == "price" else rng.randrange(500, limit)
        )
        return Product(
            self._ids.pop(),
            f"{(brand := self._brands.pop())} {' '.join(shown)} {kind}",
            cents / 100,
            f"${cents / 100}",
            kind,
            (department.name, kind),
            (*shown, *hidden),
            f"This {kind} by {brand} is {' and '.join(shown)}.",
            (_FIRST_FEATURE, *(each.capitalize() for each in hidden)),
            options,
        )

    def _other(self) -> Product:
        """Make a product of another kind. It lacks an attribute too, so no tagger makes it win."""
        return self._product(self._rng.choice(self._other_kinds), self._rng.choice(self._shown))

    def _mixed(
        self, wanted: list[str], lacking: str | None, known: list[str], count: int
    ) -> tuple[str, ...]:
        kept = [each for each in wanted if each != lacking]
        kept += self._rng.sample([each for each in known if each not in wanted], count - len(kept))
        return tuple(self._rng.sample(kept, count))
