"""The cloud services' JSON. Each reader yields the segments of one response.

The service's order is the rank, whatever its confidences say.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from lm.errors import InputError
from rescore.formats.recordings import (
    commonest,
    hypothesis,
    is_long,
    label,
    seconds,
    segment,
    segments_of,
    word,
)
from rescore.formats.records import Hypothesis, Record, stem
from rescore.formats.timing import Span, Word

_TICK, _MILLISECOND = 1e-7, 1e-3


def is_google(response: dict) -> bool:
    response = response["response"] if isinstance(response.get("response"), dict) else response
    if isinstance(results := response.get("results"), dict):
        return any("://" in address for address in results)
    lists = (
        (x.get("alternatives") for x in results if isinstance(x, dict))
        if isinstance(results, list)
        else ()
    )
    is_billed = _any_has([response], "totalBilledTime", "total_billed_time")
    return is_billed or any(_any_has(alternatives, "transcript") for alternatives in lists)


def google(response: dict) -> Iterator[Record]:
    response = _plain_keys(response)
    _require_success(response.get("error"))
    results = response.get("response", response).get("results", [])
    if not isinstance(results, dict):
        yield from _google_results(results)
        return
    for address, file in results.items():  # A batch.
        _require_success(file.get("error"))
        inline = file.get("inlineresult", file)["transcript"].get("results", [])
        for record in list(_google_results(inline)) or [segment([])]:
            yield replace(record, context=replace(record.context, recording=label(stem(address))))


def _google_results(results: list[dict]) -> Iterator[Record]:
    # A stream's interim results have a stability, and may leave out that they are not final.
    final = [
        x for x in results if x.get("isfinal", not x.get("stability")) and x.get("alternatives")
    ]
    speakers = {w.start: w.speaker for x in final for w in _google_words(x["alternatives"][0])}
    heard: set[tuple] = set()
    ends: dict[object, float] = {}
    for result in final:
        channel, first = result.get("channeltag") or None, result["alternatives"][0]
        # With diarisation, the last result repeats the words of all the others.
        words = [x for x in _google_words(first) if (channel, x[:3]) not in heard]
        heard.update((channel, x[:3]) for x in words)
        hypotheses = [
            hypothesis(
                x.get("transcript", ""),
                words if x is first else _google_words(x),
                confidence=x.get("confidence") or None,
            )
            for x in result["alternatives"]
        ]
        span = None
        if end := result.get("resultendtime") or result.get("resultendoffset"):
            span = None if words else (ends.get(channel, 0), _google_time(end))
            ends[channel] = _google_time(end)
        if any(x.text.strip() for x in hypotheses):
            speaker = commonest(speakers[x.start] for x in words)
            yield segment(hypotheses, span, channel, speaker)


def _google_words(alternative: dict) -> list[Word]:
    return [
        word(
            x["word"],
            _google_time(x.get("starttime", x.get("startoffset"))),
            _google_time(x.get("endtime", x.get("endoffset"))),
            x.get("confidence") or None,
            x.get("speakerlabel") or x.get("speakertag") or None,
        )
        for x in alternative.get("words", ())
        if x.get("endtime") or x.get("endoffset")
    ]


def _google_time(time: Any) -> float:
    if isinstance(time, dict):
        return seconds(seconds(time.get("seconds", 0)) + seconds(time.get("nanos", 0), 1e-9))
    return seconds(time.removesuffix("s") if isinstance(time, str) else time or 0)


def is_aws(job: dict) -> bool:
    return isinstance(job.get("results"), dict) and "transcripts" in job["results"]


def aws(job: dict) -> Iterator[Record]:
    results = job["results"]
    turns = (results.get("speaker_labels") or {}).get("segments") or ()
    speakers = {seconds(x["start_time"]): x["speaker_label"] for t in turns for x in t["items"]}
    channels = {
        label(x.get("channel_label")): _aws_words(x.get("items", ()), speakers)
        for x in (results.get("channel_labels") or {}).get("channels") or [results]
    }
    # Segments may name no channel, but their words are among those of one.
    channel_of = {x[1:3]: channel for channel, words in channels.items() for x in words}
    parts = results.get("segments") or _aws_audio_segments(results)
    for part in parts:
        heard = [
            (x["transcript"], _aws_words(x.get("items", ()), speakers))
            for x in part["alternatives"]
        ]
        words = heard[0][1] if heard else []
        yield segment(
            [hypothesis(*alternative) for alternative in heard],
            (seconds(part["start_time"]), seconds(part["end_time"])),
            part.get("channel_label") or commonest(channel_of.get(x[1:3]) for x in words),
            part.get("speaker_label") or commonest(x.speaker for x in words),
        )
    if not parts and not channel_of:
        yield segment([hypothesis(results["transcripts"][0]["transcript"])])
    elif not parts:
        for channel, words in channels.items():
            yield from segments_of(words, channel)


def _aws_audio_segments(results: dict) -> list[dict]:
    """Newer files have these, with one hypothesis each and only the ids of their items."""
    items = {x.get("id", number): x for number, x in enumerate(results.get("items", ()))}
    return [
        part | {"alternatives": [part | {"items": [items[x] for x in part.get("items", ())]}]}
        for part in results.get("audio_segments") or ()
    ]


def _aws_words(items: list[dict], speakers: dict[float, str]) -> list[Word]:
    words: list[Word] = []
    for item in items:
        best = item.get("alternatives", [item])[0]
        if item["type"] != "punctuation":
            start, end = item["start_time"], item["end_time"]
            speaker = item.get("speaker_label") or speakers.get(seconds(start))
            words.append(word(best["content"], start, end, best.get("confidence"), speaker))
        elif words:
            words[-1] = words[-1]._replace(text=words[-1].text + best["content"])
    return words


def is_azure(result: dict) -> bool:
    return bool(result.keys() & {"RecognitionStatus", "NBest", "recognizedPhrases"})


def azure(result: dict) -> Iterator[Record]:
    result = _plain_keys(result)
    for phrase in result.get("recognizedphrases", [result]):
        status = phrase.get("recognitionstatus", "Success")
        _require_success(status if status in ("Error", "Failure") else None)
        if status not in ("Success", 0):  # Silence, or the end of a stream.
            continue
        hypotheses = [
            hypothesis(
                x["lexical"],
                [
                    word(w["word"], *_azure_span(w), w.get("confidence"))
                    for w in x.get("words") or ()
                ],
                confidence=x.get("confidence"),
                display=x.get("display"),
            )
            for x in phrase.get("nbest") or ()
        ]
        yield segment(
            hypotheses or [hypothesis(phrase["displaytext"])],
            _azure_span(phrase) if phrase.keys() & {"offset", "offsetinticks"} else None,
            channel=phrase.get("channel"),
            speaker=phrase.get("speaker", phrase.get("speakerid")),
        )


def _azure_span(holder: dict) -> Span:
    start = seconds(holder.get("offsetinticks", holder.get("offset")), _TICK)
    duration = seconds(holder.get("durationinticks", holder.get("duration")), _TICK)
    return start, seconds(start + duration)


def is_deepgram(response: dict) -> bool:
    results, channel = response.get("results"), response.get("channel")
    return (isinstance(results, dict) and "channels" in results) or _any_has(
        [channel], "alternatives"
    )


def deepgram(response: dict) -> Iterator[Record]:
    if "type" in response or "is_final" in response:  # A message of a stream.
        if (
            response.get("is_final")
            and (found := response["channel"]["alternatives"])[0]["transcript"]
        ):
            start = seconds(response["start"])
            span = start, seconds(start + seconds(response["duration"]))
            yield _deepgram_segment(found, response.get("channel_index", [None])[0], span)
        return
    channels = [channel["alternatives"] for channel in response["results"]["channels"]]
    utterances = response["results"].get("utterances")
    if utterances and all(len(alternatives) == 1 for alternatives in channels):
        for x in utterances:
            yield _deepgram_segment([x], x.get("channel"), (seconds(x["start"]), seconds(x["end"])))
        return
    for channel, alternatives in enumerate(channels):
        words = _deepgram_words(alternatives[0]) if len(alternatives) == 1 else []
        if is_long(alternatives[0]["transcript"], words):
            yield from segments_of(words, channel)
        else:
            yield _deepgram_segment(alternatives, channel)


def _deepgram_segment(
    alternatives: list[dict], channel: object, span: Span | None = None
) -> Record:
    heard = [(x, _deepgram_words(x)) for x in alternatives]
    hypotheses = [hypothesis(x["transcript"], w, confidence=x.get("confidence")) for x, w in heard]
    speaker = commonest(x.speaker for x in heard[0][1])
    return segment(hypotheses, span, channel, speaker)


def _deepgram_words(holder: dict) -> list[Word]:
    return [
        word(
            x.get("punctuated_word", x["word"]),
            x["start"],
            x["end"],
            x.get("confidence"),
            x.get("speaker"),
        )
        for x in holder.get("words") or ()
    ]


def is_ibm(response: dict) -> bool:
    results = response.get("results")
    return "result_index" in response or _any_has(results, "final", "result_index")


def ibm(response: dict) -> Iterator[Record]:
    speakers = {seconds(x["from"]): label(x["speaker"]) for x in response.get("speaker_labels", ())}
    for result in response.get("results", ()):
        if "alternatives" not in result:  # A job wraps its responses.
            yield from ibm(result)
        elif result.get("final", True):
            hypotheses = list(map(_ibm_hypothesis, result["alternatives"]))
            starts = (start for start, _ in hypotheses[0].details.times or ())
            yield segment(hypotheses, speaker=commonest(map(speakers.get, starts)))


def _ibm_hypothesis(alternative: dict) -> Hypothesis:
    stamps = alternative.get("timestamps", ())
    sure = [x for _, x in alternative.get("word_confidence", ())] or [None] * len(stamps)
    words = [word(text, start, end, x) for (text, start, end), x in zip(stamps, sure, strict=False)]
    return hypothesis(alternative["transcript"], words, confidence=alternative.get("confidence"))


def is_assemblyai(transcript: dict) -> bool:
    named = transcript.keys() & {"audio_url", "audio_duration", "acoustic_model"}
    return "text" in transcript and (bool(named) or transcript.keys() >= {"status", "words"})


def assemblyai(transcript: dict) -> Iterator[Record]:
    if transcript.get("status", "completed") != "completed":
        _require_success(transcript.get("error") or transcript["status"])
    for part in transcript.get("utterances") or [transcript]:
        words = [
            word(
                x["text"], x["start"], x["end"], x.get("confidence"), x.get("speaker"), _MILLISECOND
            )
            for x in part.get("words") or ()
        ]
        if is_long(part["text"], words):
            yield from segments_of(words, part.get("channel"))
            continue
        best = hypothesis(part["text"], words, confidence=part.get("confidence"))
        speaker = part.get("speaker") or commonest(x.speaker for x in words)
        yield segment([best], channel=part.get("channel"), speaker=speaker)


def _any_has(items: object, *names: str) -> bool:
    return isinstance(items, list) and any(isinstance(x, dict) and x.keys() & names for x in items)


def _plain_keys(value: Any) -> Any:
    """One spelling of names that a client may write as channelTag, ChannelTag or channel_tag."""
    if isinstance(value, list):
        return list(map(_plain_keys, value))
    if not isinstance(value, dict):
        return value
    return {
        k if "://" in k else k.replace("_", "").lower(): _plain_keys(v) for k, v in value.items()
    }


def _require_success(error: object) -> None:
    if error:
        raise InputError(f"the service gave no result, but {error!r:.100}. Run the job again.")
