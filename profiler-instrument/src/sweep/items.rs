//! Functions, and the items that give them their names.

use super::attributes::Header;
use super::names::Name;
use super::tokens::{
    before, block, each_level, group, is_operator, is_punct, is_word, outside_angles, regrouped,
    split_inner_attributes, word,
};
use super::{Mode, Scope, Step, Sweep, braced, fragments, generated, moved_body};
use proc_macro2::{Delimiter, Group, TokenTree};

impl Sweep<'_> {
    fn header(&mut self, tokens: &[TokenTree], keyword: usize) -> Header {
        let mut header = Header::before(tokens, keyword, self.own_settings.take().unwrap_or_default());
        header.settings.skip |= header.settings.is_for_tests && self.file.is_some_and(|file| file.skips_tests);
        header
    }

    /// `fn name(...) ... { ... }`
    pub(super) fn function(&mut self, tokens: &[TokenTree], at: usize, outer: &Scope) -> Option<Step> {
        let name_end = name_end(tokens, at + 1)?;
        let mut header = self.header(tokens, at);
        if let Some(template) = outer.template.as_ref().filter(|template| template.is_exported) {
            header.settings.skip |=
                !(header.is_const || header.is_async) && template.leaves_open(&tokens[header.start..at]);
            header.settings.needs_own_frame = true;
        }
        let Some((body_start, end, body)) = body(tokens, name_end, outer) else { return Some(Step::keep(name_end)) };
        let settings = &header.settings;
        if settings.skip {
            return Some(Step::keep(end));
        }
        let name = settings.name.clone().map_or_else(|| outer.name.of_item(&tokens[at + 1..name_end]), Name::given);
        let scope = Scope { name, ..settings.applied_to(outer, self.file.is_some()) };
        let mode = if settings.is_marked && !settings.count { Mode::Timed } else { scope.mode };
        let (first, last) = (tokens[name_end - 1].span(), tokens[end - 1].span());
        let mut signature = tokens[at..body_start].to_vec();
        let parameters = outside_angles(&signature, name_end - at)
            .find(|&index| group(signature.get(index), Delimiter::Parenthesis).is_some());

        let new_body = if header.is_const {
            self.probed_block(&body, None, &scope)
        } else if let Some(body) = self.async_trait_body(&signature, &body, mode, first, &scope) {
            body
        } else if header.is_async {
            self.async_function_body(&mut signature[parameters?..], &body, mode, (first, last), &scope)
        } else {
            let site = self.site(&scope.name, mode, (first, last), &scope);
            let signature = &mut signature[parameters.unwrap_or(0)..];
            let own_name = tokens[name_end - 1].to_string();
            match site {
                Some(site)
                    if site.has_guard() && !settings.needs_own_frame && self.may_loop(&own_name, signature, &body) =>
                {
                    self.findings.moved.extend(self.findings.sites.last().cloned());
                    let (entry, inner) = (site.entry(&scope), self.inner_of_function(signature));
                    self.moved_body(&body, inner, &scope, |returns, statements| {
                        generated!(#entry.around(#[inline(always)] move || { #returns #statements }))
                    })
                }
                // rustc inlines such a function into other crates unasked, but takes a probe for a call.
                Some(site)
                    if self.file.is_some()
                        && scope.template.is_none()
                        && !settings.has_say_on_inlining
                        && is_leaf(&body) =>
                {
                    let probed = self.probed_block(&body, Some(site), &scope);
                    let (attributes, statements) = split_inner_attributes(block(Some(&probed))?.stream());
                    regrouped(&body, generated!(#attributes #![inline] #statements))
                }
                site => self.probed_block(&body, site, &scope),
            }
        };
        signature.push(new_body);
        Some(Step { end, replacement: Some(signature) })
    }

    /// Whether the function of the latest site should keep its tail calls, which a guard would follow.
    fn may_loop(&self, name: &str, signature: &[TokenTree], body: &Group) -> bool {
        self.cycles.holds(name, body)
            && moved_body::can_move(signature)
            && self.file.zip(self.findings.sites.last()).is_none_or(|(file, site)| (file.may_move)(site))
    }

    /// `impl ... { ... }`, `trait ... { ... }` or `mod name { ... }`
    pub(super) fn container(&mut self, keyword: &str, tokens: &[TokenTree], at: usize, outer: &Scope) -> Option<Step> {
        let settings = self.header(tokens, at).settings;
        let (body_start, end, body) = body(tokens, at + 1, &Scope { template: None, ..outer.clone() })?;
        if settings.skip {
            return Some(Step::keep(end));
        }
        let name = match keyword {
            "mod" => Name::of_module(),
            _ => outer.name.of_container(keyword == "impl", &tokens[at + 1..body_start]),
        };
        let scope = Scope { name, ..settings.applied_to(outer, self.file.is_some()) };
        Some(Step::replacing_last(tokens, at, end, self.scan_group(&body, &scope)))
    }

    /// `const NAME: ... = ...;` or the same with `static`, whose closures are named after it.
    pub(super) fn constant(&mut self, tokens: &[TokenTree], at: usize, outer: &Scope) -> Option<Step> {
        let name_start = at + 1 + usize::from(is_word(tokens.get(at + 1), "mut") || is_word(tokens.get(at + 1), "ref"));
        let name_end = name_end(tokens, name_start)?;
        let is_item = is_punct(tokens.get(name_end), ':')
            && !is_operator(tokens, name_end, ':', ':')
            && !"<,'".chars().any(|sign| is_punct(before(tokens, at, 1), sign));
        if !is_item {
            return None;
        }
        let end = (name_end..tokens.len()).find(|&index| is_punct(tokens.get(index), ';')).unwrap_or(tokens.len());
        if self.header(tokens, at).settings.skip {
            return Some(Step::keep(end));
        }
        let is_unnamed = is_word(tokens.get(name_start), "_");
        let name = if is_unnamed { outer.name.clone() } else { outer.name.of_item(&tokens[name_start..name_end]) };
        let value = self.scan(tokens[name_end..end].iter().cloned().collect(), &Scope { name, ..outer.clone() }, false);
        let replacement =
            value.map(|value| tokens[at..name_end].iter().cloned().chain(fragments::reassemble(value)).collect());
        Some(Step { end, replacement })
    }
}

/// Whether `body` is small and calls no function or macro.
fn is_leaf(body: &Group) -> bool {
    const MOST_TOKENS: usize = 400;
    let is_call = |pair: &[TokenTree]| {
        let is_callee = word(pair.first())
            .is_some_and(|name| name.starts_with(char::is_lowercase) && !["if", "match", "return"].contains(&&*name));
        is_callee && (group(pair.last(), Delimiter::Parenthesis).is_some() || is_punct(pair.last(), '!'))
    };
    let (mut size, mut calls) = (0, false);
    each_level(body.stream(), &mut |tokens| {
        size += tokens.len();
        calls = calls || tokens.windows(2).any(is_call) || tokens.iter().any(|token| is_punct(Some(token), '#'));
    });
    !calls && size <= MOST_TOKENS
}

/// The end of the `name` or `$name` at `at`.
fn name_end(tokens: &[TokenTree], at: usize) -> Option<usize> {
    let name = at + usize::from(is_punct(tokens.get(at), '$'));
    (word(tokens.get(name)).is_some() || group(tokens.get(name), Delimiter::None).is_some()).then_some(name + 1)
}

/// Where the body of the item whose header goes on at `start` starts and ends, and the body itself.
fn body(tokens: &[TokenTree], start: usize, scope: &Scope) -> Option<(usize, usize, Group)> {
    let mut candidates = outside_angles(tokens, start).take_while(|&index| !is_punct(tokens.get(index), ';'));
    candidates.find_map(|index| {
        let is_type_macro = is_punct(before(tokens, index, 1), '!') && word(before(tokens, index, 2)).is_some();
        if let Some(body) = block(tokens.get(index)).filter(|_| !is_type_macro) {
            return Some((index, index + 1, body));
        }
        let variable = word(tokens.get(index + 1)).filter(|_| is_punct(tokens.get(index), '$'))?;
        let is_block = scope.template.as_ref()?.is_of_kind(&variable, &["block"]);
        is_block.then(|| (index, index + 2, braced(tokens[index..index + 2].iter().cloned().collect())))
    })
}
