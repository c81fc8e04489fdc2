"""The same speech in the layout of each recogniser: "go home" at 1 s, and "now" at 5 s."""

import json

WORDS = [[("go", 1, 1.25), ("home", 1.25, 2)], [("now", 5, 5.5)]]
TIMES = [(start, end) for part in WORDS for _, start, end in part]
PARTS = [(" ".join(x[0] for x in part), part[0][1], part[-1][2], part) for part in WORDS]
ALL = [word for part in WORDS for word in part]


def timed(words, name="word", unit=1, prefix="", **more):
    return [{name: prefix + w, "start": a * unit, "end": b * unit} | more for w, a, b in words]


def whisper_segments(words=lambda part: timed(part, prefix=" ", probability=0.9)):
    return [
        {"start": a, "end": b, "text": f" {text}", "avg_logprob": -0.5, "words": words(part)}
        for text, a, b, part in PARTS
    ]


def google_results(start, end, time, **more):
    def words(part):
        return [{"word": w, start: time(a), end: time(b)} | more for w, a, b in part]

    return [
        {
            "alternatives": [
                {"transcript": f" {text}", "confidence": 0.9, "words": words(part)},
                {"transcript": "no"},
            ]
        }
        for text, _, _, part in PARTS
    ]


def google_diarised():
    def time(t):
        return {"seconds": str(int(t))} | ({"nanos": int(t % 1 * 1e9)} if t % 1 else {})

    tagged = google_results("start_time", "end_time", time, speaker_tag=2)
    summary = [word for result in tagged for word in result["alternatives"][0]["words"]]
    results = google_results("start_time", "end_time", time)
    return {"results": [{}, *results, {"alternatives": [{"words": summary}]}]}


def aws_items(words, flat):
    def item(content):
        return content if flat else {"alternatives": [content]}

    return [
        {"type": "pronunciation", "start_time": str(a), "end_time": str(b)}
        | item({"content": w, "confidence": "0.9"})
        for w, a, b in words
    ]


def azure_phrase(text, start, end, part, offset="Offset", duration="Duration"):
    def ticks(a, b):
        return {offset: a * 1e7, duration: str(int((b - a) * 1e7))}

    best = {
        "Confidence": "0.5",
        "Lexical": text,
        "Words": [{"Word": w} | ticks(a, b) for w, a, b in part],
    }
    lists = [best, {"Confidence": 0.9, "Lexical": "no", "Words": None}]
    return {"RecognitionStatus": "Success", "NBest": lists} | ticks(start, end)


def deepgram(text, part):
    return {"transcript": text, "confidence": 0.9, "words": timed(part, speaker=0)}


def ibm_results(final=True):
    return [
        {
            "final": final,
            "alternatives": [
                {"transcript": f"{text} ", "confidence": 0.9, "timestamps": part},
                {"transcript": "no"},
            ],
        }
        for text, _, _, part in PARTS
    ]


def cpp_segment(text, start, end, part):
    def offsets(a, b):
        return {"offsets": {"from": a * 1000, "to": b * 1000}}

    tokens = [{"text": "[_BEG_]"} | offsets(0, 0)]
    for w, a, b in part:
        tokens += [{"text": f" {w[0]}"} | offsets(a, a), {"text": w[1:]} | offsets(a, b)]
    return {"text": f" {text}", "tokens": tokens} | offsets(start, end)


def lines(values, **options):
    return "".join(json.dumps(value, **options) + "\n" for value in values)


GOOGLE = google_results("startTime", "endTime", "{}s".format)
GOOGLE_V2 = {"results": google_results("startOffset", "endOffset", "{}s".format)}
AWS = {"transcripts": [{"transcript": "go home now"}], "items": aws_items(ALL, flat=False)}
AWS_SEGMENTS = [
    {
        "start_time": a,
        "end_time": b,
        "alternatives": [{"transcript": text, "items": aws_items(part, flat=True)}],
    }
    for text, a, b, part in PARTS
]
AWS_AUDIO = [
    {"start_time": a, "end_time": b, "transcript": text, "items": [ALL.index(x) for x in part]}
    for text, a, b, part in PARTS
]
DEEPGRAM = {"channels": [{"alternatives": [deepgram("go home now", ALL)]}]}
VOSK = [
    {"alternatives": [{"confidence": 212.5, "text": x[0], "result": timed(x[3])}]} for x in PARTS
]

# By format and dialect, the JSON values of a file.
_VALUES = {
    "whisper openai": [{"text": " go home now", "segments": whisper_segments()}],
    "whisper api": [{"segments": whisper_segments(lambda _: None), "words": timed(ALL)}],
    "whisper api-words": [{"text": "go home now", "duration": 6, "words": timed(ALL)}],
    "whisper segments": [whisper_segments()],
    "whisper timestamped": [{"segments": whisper_segments(lambda part: timed(part, "text"))}],
    "whisper x": [{"segments": whisper_segments(), "word_segments": timed(ALL)}],
    "whisper cpp": [{"transcription": [cpp_segment(*part) for part in PARTS]}],
    "whisper pipeline": [{"chunks": [{"text": f" {w}", "timestamp": [a, b]} for w, a, b in ALL]}],
    "google v1": [{"results": GOOGLE}],
    "google diarised": [google_diarised()],
    "google operation": [{"done": True, "response": {"results": GOOGLE}}],
    "google batch": [{"results": {"gs://b/call.wav": {"inlineResult": {"transcript": GOOGLE_V2}}}}],
    "google stream": [
        {"results": [x | more]} for x in GOOGLE for more in ({"stability": 0.1}, {"isFinal": True})
    ],
    "aws plain": [{"results": AWS}],
    "aws alternatives": [{"results": AWS | {"segments": AWS_SEGMENTS}}],
    "aws newer": [{"results": AWS | {"audio_segments": AWS_AUDIO}}],
    "azure detailed": [
        [*(azure_phrase(*part) for part in PARTS), {"RecognitionStatus": "NoMatch"}]
    ],
    "azure batch": [
        {
            "combinedRecognizedPhrases": [{"lexical": "go home now"}],
            "recognizedPhrases": [
                azure_phrase(*x, "offsetInTicks", "durationInTicks") for x in PARTS[::-1]
            ],
        }
    ],
    "deepgram plain": [{"results": DEEPGRAM}],
    "deepgram utterances": [
        {
            "results": DEEPGRAM
            | {"utterances": [deepgram(t, x) | {"start": a, "end": b} for t, a, b, x in PARTS]}
        }
    ],
    "deepgram stream": [
        {"type": "Metadata"},
        *(
            {
                "is_final": final,
                "start": a,
                "duration": b - a,
                "channel": {"alternatives": [deepgram(t, x)]},
            }
            for t, a, b, x in PARTS
            for final in (False, True)
        ),
    ],
    "ibm plain": [{"result_index": 0, "results": ibm_results(False) + ibm_results()}],
    "ibm job": [
        {"status": "completed", "results": [{"result_index": 0, "results": ibm_results()}]}
    ],
    "assemblyai plain": [
        {
            "status": "completed",
            "text": "go home now",
            "words": timed(ALL, "text", 1000),
            "utterances": None,
        }
    ],
    "vosk plain": [{"text": x[0], "result": timed(x[3], conf=1)} for x in PARTS],
}
RECORDINGS = {name: lines(values) for name, values in _VALUES.items()} | {
    "vosk commas": lines(VOSK, indent=2).replace(".", ","),
    "ctm plain": ";; A comment\n"
    + "".join(f"call A {a} {b - a} {w} 0.9\n" for w, a, b in ALL[::-1]),
}
# Formats in which a file has utterances, not a recording.
UTTERANCES = {
    "manifest": lines(
        [
            {
                "audio_filepath": "a.wav",
                "text": "go",
                "duration": 1,
                "beams": [["go", -1], ["no", -2]],
            },
            {"audio_filepath": "b.wav", "text": "now", "pred_text": "now"},
        ]
    ),
    "pocketsphinx": "go home (u-1 -4321)\n(u-2 -5)\nnow (u-3 -7)\n",
    "text": "u_1 go home\nu_2\nu_3 now\n",
    "hyporadise": lines([[{"id": "u", "input": ["go", "no"], "score": [-1, -2], "output": "go"}]]),
    "jsonl": lines(
        [
            {
                "id": "u",
                "ref": "go",
                "state": "ask name",
                "speaker": "ann lee",
                "phrases": ["go home", "é"],
                "recording": "call",
                "channel": "B",
                "start": 1,
                "end": 2.5,
                "tag": {"a": [1, None]},
                "hyps": [
                    {"text": "go", "avg_logprob": -1, "origin": "x", "times": [[1, 2]], "ids": [7]},
                    {"text": "", "avg_logprob": -2.5, "origin": "y"},
                ],
            },
            {"id": 7, "hyps": [{"text": "now", "avg_logprob": -3}]},
        ]
    ),
}
