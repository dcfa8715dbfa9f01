"""A language model's figures, in words."""

from ovdiag.records.language import PAGED, Generation, Language
from ovdiag.records.run import Effective
from ovdiag.views.figures import TABLE_DIGITS, count, duration, number, sentences, tokens_per_s

NOT_CHECKED = "Its quality was not checked: that needs tokenizer.json, and the tokenizers package."


def generation_sentences(who: str, found: Generation, device: str = "") -> str:
    if found.guesses_ahead:
        return (
            "Each call takes several tokens, so its new tokens cannot be counted. "
            "That is so in speculative decoding, and when a whole text is read again."
        )
    speed = f"{who} writes {number(found.tokens_per_s, 2)} tokens a second"
    speed += f" in each of up to {found.sequences} sequences" * (found.sequences > 1)
    return sentences(
        f"{speed}{f' on {device}' if device else ''}." if found.tokens_per_s else "",
        f"With a prompt of {count(found.prompt_tokens or 0, 'token')}, the first token takes "
        f"{duration(found.first_token_ms)}."
        if found.first_token_ms
        else "",
    )


def generation_rows(found: Generation) -> list[tuple[str, str]]:
    first = duration(found.first_token_ms, TABLE_DIGITS)
    return [
        ("Generation", tokens_per_s(found.tokens_per_s, TABLE_DIGITS)),
        ("First token", f"{first}, for a prompt of {count(found.prompt_tokens or 0, 'token')}"),
    ]


def language_caption(facts: Language) -> str:
    return "Language model" + (f", {facts.most_tokens:,} tokens" if facts.most_tokens else "")


def attention_caption(effective: Effective) -> str:
    if not effective.attention:
        return ""
    way = "Paged attention" if effective.attention == PAGED else "No paged attention"
    cache = f", key-value cache in {effective.kv_precision}" if effective.kv_precision else ""
    return way + cache
