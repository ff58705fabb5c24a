//! Smaller inputs to try in place of one that shows a fault. No I/O.

use super::encode::{frame_with, text, varint};
use super::input::Input;
use crate::spec::wire::{Features, Field, Frame, Request, Rpc};

/// Messages longer than this are cut only along their fields, and at their end.
const MAX_BYTEWISE: usize = 64;
/// Fields after this many are cut as plain bytes.
const MAX_FIELDS: usize = 50_000;

/// Inputs that are each simpler than `input` in one way, the boldest first.
pub(super) fn simpler(input: &Input) -> impl Iterator<Item = Input> {
    let edited = |edit: &dyn Fn(&mut Input)| {
        let mut simpler = input.clone();
        edit(&mut simpler);
        simpler
    };
    let mut others = vec![
        edited(&|it| it.splits.clear()),
        edited(&|it| it.permitted = true),
        edited(&|it| it.request.rpc = Rpc::New),
    ];
    for index in 0..input.request.headers.len() {
        others.push(edited(&|it| drop(it.request.headers.remove(index))));
    }
    for index in 0..input.splits.len() {
        others.push(edited(&|it| _ = it.splits.remove(index)));
    }
    others.retain(|other| other != input);
    let Request { rpc, headers, body } = &input.request;
    others.into_iter().chain(shorter_bodies(body).map(|body| Input {
        permitted: input.permitted,
        request: Request { rpc: *rpc, headers: headers.clone(), body },
        splits: input.splits.clone(),
    }))
}

fn shorter_bodies(body: &[u8]) -> Box<dyn Iterator<Item = Vec<u8>> + '_> {
    let Some(Frame { flag, length, message, rest }) = Frame::first(body) else {
        return Box::new(without_ranges(body));
    };
    // The declared length stays as far from the true one as it was.
    let framed = move |shorter: &[u8], rest: &[u8]| {
        frame_with(flag, length - (message.len() - shorter.len()), &[shorter, rest].concat())
    };
    let tails = without_ranges(rest).chain(shorter_second_frames(rest));
    let tails = tails.map(move |rest| framed(message, &rest));
    Box::new(tails.chain(shorter_messages(message).map(move |it| framed(&it, rest))))
}

/// Shrinks a second message, whose length must change with it.
fn shorter_second_frames(rest: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let messages = Frame::only_message(rest).into_iter().flat_map(shorter_messages);
    messages.map(|message| frame_with(0, message.len(), &message))
}

fn shorter_messages(message: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let (mut rest, mut fields, mut starts) = (message, Vec::new(), vec![0]);
    while fields.len() < MAX_FIELDS
        && let Ok(field) = Field::take(&mut rest, &mut Features::default())
    {
        fields.push(field);
        starts.push(message.len() - rest.len());
    }
    let spliced =
        |start: usize, end: usize, new: &[u8]| [&message[..start], new, &message[end..]].concat();
    let spans = ranges(fields.len()).map(|(from, to)| (starts[from], starts[to]));
    let dropped = spans.collect::<Vec<_>>().into_iter().map(move |(a, b)| spliced(a, b, b""));
    // The two ends of nested groups can only go together.
    let middle = fields.iter().position(|field| field.wire_type == Field::END_GROUP);
    let pairs = middle.into_iter().flat_map(|middle| {
        let depths = halvings(middle.min(fields.len() - middle));
        depths.map(move |depth| (middle - depth, middle + depth))
    });
    let pairs: Vec<_> = pairs.map(|(from, to)| (starts[from], starts[to])).collect();
    let ungrouped = pairs.into_iter().map(move |(a, b)| spliced(a, b, b""));
    let rewritten = fields.into_iter().enumerate().flat_map(move |(index, field)| {
        let (start, end) = (starts[index], starts[index + 1]);
        let shorter = shorter_fields(field).filter(move |new| new.len() < end - start);
        shorter.map(move |new| spliced(start, end, &new))
    });
    let bytewise = without_ranges(message).take(if message.len() > MAX_BYTEWISE { 0 } else { 400 });
    let cut = halvings(rest.len()).map(|count| message[..message.len() - count].to_vec());
    dropped.chain(ungrouped).chain(rewritten).chain(cut).chain(bytewise)
}

/// The same field with a smaller number or value, and with no padding.
fn shorter_fields(Field { number, wire_type, value }: Field<'_>) -> impl Iterator<Item = Vec<u8>> {
    let key = varint(number << 3 | u64::from(wire_type), 1);
    let whole = match wire_type {
        Field::BYTES => vec![text(number, "x"), text(3, value), text(number, value)],
        Field::VARINT => vec![[&key[..], b"\0"].concat()],
        _ => Vec::new(),
    };
    let unknown = (number > 2).then(|| text(3, ""));
    let values = without_ranges(if wire_type == Field::BYTES { value } else { b"" });
    unknown.into_iter().chain(whole).chain(values.map(move |value| text(number, value)))
}

fn without_ranges(bytes: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    ranges(bytes.len()).map(|(start, end)| [&bytes[..start], &bytes[end..]].concat())
}

/// Ranges within `0..length`, from the whole down to single items. Of a long series, only those at
/// its two ends.
fn ranges(length: usize) -> impl Iterator<Item = (usize, usize)> {
    halvings(length).flat_map(move |size| {
        let last = length - size;
        let step = if length > MAX_BYTEWISE { last.max(1) } else { size.div_ceil(2) };
        (0..=last).rev().step_by(step).map(move |start| (start, start + size))
    })
}

/// `count`, half of it and so on down to 1.
fn halvings(count: usize) -> impl Iterator<Item = usize> {
    std::iter::successors((count > 0).then_some(count), |it| (*it > 1).then(|| it.div_ceil(2)))
}
