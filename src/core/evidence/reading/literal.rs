//! Parsing an object as JSON, Python or Node prints it. It only moves forward, so its time is linear.

use super::node::Node;
use super::number::Numeral;
use crate::base::limits::OUTPUT_DEPTH;

/// Calls whose first argument is the value, as in `np.float64(0.5)`.
const WRAPPERS: [&str; 6] = ["np.", "numpy.", "tensor", "array", "Array", "Decimal"];

struct LiteralParser<'a> {
    text: &'a str,
    at: usize,
}

/// The object or list at `start` and its end, or else the offset at which it goes wrong.
pub fn parse(text: &str, start: usize) -> Result<(Node, usize), usize> {
    let mut parser = LiteralParser { text, at: start };
    let node = parser.value(0);
    node.map(|node| (node, parser.at)).ok_or(parser.at)
}

impl<'a> LiteralParser<'a> {
    fn peek(&mut self) -> Option<u8> {
        let rest = &self.text.as_bytes()[self.at..];
        self.at += rest.iter().take_while(|byte| byte.is_ascii_whitespace()).count();
        self.text.as_bytes().get(self.at).copied()
    }

    fn eat(&mut self, byte: u8) -> bool {
        let is_next = self.peek() == Some(byte);
        self.at += usize::from(is_next);
        is_next
    }

    fn word(&mut self) -> &'a str {
        let rest = &self.text[self.at..];
        let length =
            rest.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || b"+-._".contains(byte)).count();
        self.at += length;
        &rest[..length]
    }

    fn string(&mut self, quote: u8) -> Option<String> {
        let start = self.at;
        let mut is_escaped = false;
        loop {
            self.at += 1;
            match *self.text.as_bytes().get(self.at)? {
                b'\n' | b'\r' => return None,
                byte if byte == quote && !is_escaped => break,
                byte => is_escaped = byte == b'\\' && !is_escaped,
            }
        }
        self.at += 1;
        let inner = &self.text[start + 1..self.at - 1];
        if !inner.contains('\\') {
            return Some(inner.to_owned());
        }
        // Python has escapes that JSON lacks. Those stay as they were printed.
        let as_json =
            if quote == b'"' { inner.to_owned() } else { inner.replace("\\'", "'").replace('"', "\\\"") };
        Some(serde_json::from_str(&format!("\"{as_json}\"")).unwrap_or_else(|_| inner.to_owned()))
    }

    fn until<T>(&mut self, closer: u8, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        self.at += 1;
        while !self.eat(closer) {
            if !items.is_empty() && !self.eat(b',') {
                return None;
            }
            // Python writes a tuple of one as `(1,)`.
            if closer == b')' && self.eat(closer) {
                break;
            }
            items.push(item(self)?);
        }
        Some(items)
    }

    fn pair(&mut self, depth: usize) -> Option<(String, Node)> {
        let key = match self.peek()? {
            quote @ (b'"' | b'\'') => self.string(quote)?,
            _ => Some(self.word()).filter(|word| !word.is_empty())?.to_owned(),
        };
        self.eat(b':').then_some(())?;
        Some((key, self.value(depth)?))
    }

    /// The first argument, if the call is one that only wraps a value.
    fn call(&mut self, name: &str, depth: usize) -> Option<Node> {
        let first = self.until(b')', |parser| parser.argument(depth))?.into_iter().next();
        Some(first.filter(|_| WRAPPERS.iter().any(|known| name.starts_with(known))).unwrap_or(Node::Null))
    }

    fn argument(&mut self, depth: usize) -> Option<Node> {
        self.peek()?;
        let start = self.at;
        if self.word().is_empty() || !self.eat(b'=') {
            self.at = start;
            return self.value(depth);
        }
        let rest = &self.text[self.at..];
        self.at += rest.find([',', ')', '\n']).unwrap_or(rest.len());
        Some(Node::Null)
    }

    fn value(&mut self, depth: usize) -> Option<Node> {
        let depth = Some(depth + 1).filter(|depth| *depth <= OUTPUT_DEPTH)?;
        Some(match self.peek()? {
            b'{' => Node::Table(self.until(b'}', |parser| parser.pair(depth))?),
            b'[' => Node::List(self.until(b']', |parser| parser.value(depth))?),
            b'(' => Node::List(self.until(b')', |parser| parser.value(depth))?),
            quote @ (b'"' | b'\'') => Node::Text(self.string(quote)?),
            _ => match self.word() {
                "" => return None,
                name if self.text[self.at..].starts_with('(') => self.call(name, depth)?,
                "np.True_" => Node::Bool(true),
                "np.False_" => Node::Bool(false),
                // Node abbreviates what lies deep, and marks a long integer.
                "Object" | "Array" | "Function" | "Circular" => Node::Null,
                word => {
                    Node::plain(word).or_else(|| Numeral::parse(word.strip_suffix('n')?).map(Node::Number))?
                }
            },
        })
    }
}
