//! Functions, and the items that give them their names.

use super::attributes::Header;
use super::calls::{self, Definition};
use super::fragments::split_inner_attributes;
use super::macros::Template;
use super::names::Name;
use super::shape::{self, Shape};
use super::tokens::{
    before, block, group, is_any_punct, is_lone_colon, is_punct, is_word, outside_angles, regrouped, word,
};
use super::{CallGraph, Mode, Rewrite, Scope, Sweep, braced, generated, moved_body};
use proc_macro2::{Delimiter, Group, TokenTree};
use std::rc::Rc;

impl Sweep<'_> {
    fn header(&mut self, tokens: &[TokenTree], keyword: usize) -> Header {
        let mut header = Header::before(tokens, keyword, self.own_settings.take().unwrap_or_default());
        header.settings.skip |= header.settings.is_for_tests && self.file.is_some_and(|file| file.skips_tests);
        header
    }

    /// `fn name(...) ... { ... }`
    pub(super) fn function(&mut self, tokens: &[TokenTree], at: usize, outer: &Scope) -> Option<Rewrite> {
        let name_end = name_end(tokens, at + 1)?;
        let mut header = self.header(tokens, at);
        let template = outer.template.as_deref();
        let exported = template.filter(|template| template.is_exported);
        header.settings.needs_own_frame |= exported.is_some();
        let Some((body_start, end, body)) = body(tokens, name_end, template) else {
            return Some(Rewrite::keep(name_end));
        };
        let settings = &header.settings;
        if settings.skip {
            return self.skip(tokens, at, end);
        }
        let is_left_open = exported.is_some_and(|template| template.leaves_open(&tokens[header.start..at]));
        if settings.takes_no_probe || is_left_open && !(header.is_const || header.is_async) {
            return Some(Rewrite::keep(end));
        }
        let name = settings.name.clone().map_or_else(|| outer.name.of_item(&tokens[at + 1..name_end]), Name::given);
        let CallGraph { definitions, shapes, reach, in_handlers, cycles } = self.graph;
        let function = Definition {
            name: tokens[name_end - 1].to_string(),
            owner: outer.owner.clone(),
            implements: is_punct(tokens.get(at + 1), '$').then(String::new),
            settings: settings.clone(),
            signature: tokens[name_end..body_start].to_vec(),
            body: body.clone(),
        };
        let reading = shape::read(&function, definitions);
        let (shape, [is_reached, is_in_loop]) =
            (shapes.of_function(&reading, definitions), reach.of(&function, &reading.1));
        let scope = Scope {
            name,
            inputs: Rc::new(reading.1),
            is_in_loop,
            is_in_handler: function.keys().iter().any(|key| in_handlers.contains(key)),
            marks_awaits: false,
            ..settings.applied_to(outer, self.file.is_some())
        };
        let mode = if settings.is_marked && !settings.count { Mode::Timed } else { scope.mode };
        let place = (tokens[name_end - 1].span(), tokens[end - 1].span());
        let mut signature = tokens[at..body_start].to_vec();
        let parameters = outside_angles(&signature, name_end - at)
            .find(|&index| group(signature.get(index), Delimiter::Parenthesis).is_some());

        let new_body = if header.is_const {
            self.note_uncounted(&scope.name, place, &scope, false);
            self.probed_block(&body, None, &scope)
        } else if let Some(body) = self.async_trait_body(&signature, &body, mode, place.0, &scope) {
            body
        } else if header.is_async {
            self.async_function_body(&mut signature[parameters?..], &body, mode, place, &scope)
        } else {
            let may_loop = cycles.hold(&function, definitions);
            let shape =
                Shape { may_count_at_exit: shape.may_count_at_exit && !may_loop && !settings.cannot_unwind, ..shape };
            let site = match mode {
                Mode::Timed => self.site(&scope.name, mode, place, &scope),
                _ => self.site_by_shape(&scope.name, (shape, is_reached), place, &scope),
            };
            let signature = &mut signature[parameters.unwrap_or(0)..];
            let is_moved = site.as_ref().is_some_and(|site| site.has_frame())
                && (may_loop || settings.cannot_unwind)
                && !settings.needs_own_frame
                && self.may_move(signature, !settings.cannot_unwind);
            // A guard there would abort a thread that is cancelled.
            let can_be_guarded = is_moved || !settings.cannot_unwind;
            let site = site.map(|site| if can_be_guarded || !site.has_frame() { site } else { site.only_counted() });
            // A template's caller may add an attribute.
            let has_say_on_inlining =
                settings.is_inline || tokens[header.start..at].iter().any(|token| token.to_string().contains('$'));
            let inlining = site.as_ref().and_then(|site| match site.mode {
                _ if site.is_tiny_with_counter() && shape.is_thin && !may_loop && !settings.needs_own_frame => {
                    Some(generated!(inline(always)))
                }
                Mode::Quick(_) if shape.is_leaf && !has_say_on_inlining => Some(generated!(inline)),
                _ => None,
            });
            match site {
                Some(site) if is_moved => {
                    self.findings.moved.extend(self.findings.sites.last().cloned());
                    let (entry, inner) = (site.entry(&scope), self.inner_of_function(signature));
                    let entry = if settings.cannot_unwind { generated!(#entry.unguarded()) } else { entry };
                    self.moved_body(&body, inner, &scope, |returns, statements| {
                        generated!(#entry.around(#[inline(always)] move || { #returns #statements }))
                    })
                }
                // rustc would take the count for a call, and leave a call where the plain build has none.
                Some(site) if inlining.is_some() && !has_say_on_inlining => {
                    let probed = self.probed_block(&body, Some(site), &scope);
                    let (attributes, statements) = split_inner_attributes(block(Some(&probed))?.stream());
                    regrouped(&body, generated!(#attributes #![#inlining] #statements))
                }
                Some(site) if inlining.is_some() => {
                    let probed = self.probed_block(&body, Some(site), &scope);
                    let is_hint = |&own: &usize| group(tokens.get(own), Delimiter::Bracket).is_some_and(is_inline_hint);
                    self.new_attribute = (header.start..at).find(is_hint).zip(inlining);
                    probed
                }
                None if self.file.is_none() => {
                    self.block_after(self.listing(&scope.name, &scope, place.0), &body, &scope)
                }
                None => {
                    let replacement = self.scan_after(&tokens[at..body_start], &tokens[body_start..end], &scope);
                    return Some(Rewrite { end, replacement });
                }
                site => self.probed_block(&body, site, &scope),
            }
        };
        signature.push(new_body);
        Some(Rewrite { end, replacement: Some(signature) })
    }

    /// Whether the body of the latest site can go into a closure, to keep the tail calls that a guard would follow.
    fn may_move(&self, signature: &[TokenTree], is_for_loop: bool) -> bool {
        // Without optimisation no call becomes a loop, and a closure that is only for that would just take stack.
        let is_of_use = self.policy.build.optimises || !is_for_loop;
        let in_file = self.file.zip(self.findings.sites.last());
        moved_body::can_move(signature)
            && in_file.is_none_or(|(file, site)| is_of_use && !file.unmovable.contains(site))
    }

    /// `impl ... { ... }`, `trait ... { ... }` or `mod name { ... }`
    pub(super) fn container(
        &mut self,
        keyword: &str,
        tokens: &[TokenTree],
        at: usize,
        outer: &Scope,
    ) -> Option<Rewrite> {
        let settings = self.header(tokens, at).settings;
        let (body_start, end, body) = body(tokens, at + 1, None)?;
        if settings.skip {
            return self.skip(tokens, at, end);
        }
        if settings.takes_no_probe {
            return Some(Rewrite::keep(end));
        }
        let (is_impl, header) = (keyword == "impl", &tokens[at + 1..body_start]);
        let (name, owner) = match keyword {
            "mod" => (Name::default(), None),
            _ => (outer.name.of_container(is_impl, header), calls::owner(is_impl, header)),
        };
        let module = word(header.first()).filter(|_| keyword == "mod").map(|name| format!("::{name}"));
        let modules = outer.modules.clone() + &module.unwrap_or_default();
        let scope = Scope { name, modules, owner, ..settings.applied_to(outer, self.file.is_some()) };
        Some(Rewrite::replacing_last(tokens, at, end, self.scan_group(&body, &scope)))
    }

    /// `const NAME: ... = ...;` or the same with `static`, whose closures are named after it.
    pub(super) fn constant(&mut self, tokens: &[TokenTree], at: usize, outer: &Scope) -> Option<Rewrite> {
        let name_start = at + 1 + usize::from(is_word(tokens.get(at + 1), "mut") || is_word(tokens.get(at + 1), "ref"));
        let name_end = name_end(tokens, name_start)?;
        if !is_lone_colon(tokens, name_end) || is_any_punct(before(tokens, at, 1), "<,'") {
            return None;
        }
        let end = (name_end..tokens.len()).find(|&index| is_punct(tokens.get(index), ';')).unwrap_or(tokens.len());
        if self.header(tokens, at).settings.skip {
            return self.skip(tokens, at, end);
        }
        let is_unnamed = is_word(tokens.get(name_start), "_");
        let name = if is_unnamed { outer.name.clone() } else { outer.name.of_item(&tokens[name_start..name_end]) };
        let replacement =
            self.scan_after(&tokens[at..name_end], &tokens[name_end..end], &Scope { name, ..outer.clone() });
        Some(Rewrite { end, replacement })
    }
}

fn is_inline_hint(attribute: &Group) -> bool {
    attribute.stream().to_string() == "inline"
}

/// The end of the `name` or `$name` at `at`.
fn name_end(tokens: &[TokenTree], at: usize) -> Option<usize> {
    let name = at + usize::from(is_punct(tokens.get(at), '$'));
    (word(tokens.get(name)).is_some() || group(tokens.get(name), Delimiter::None).is_some()).then_some(name + 1)
}

/// Where the body of the item whose header goes on at `start` starts and ends, and the body itself.
fn body(tokens: &[TokenTree], start: usize, template: Option<&Template>) -> Option<(usize, usize, Group)> {
    let mut candidates = outside_angles(tokens, start).take_while(|&index| !is_punct(tokens.get(index), ';'));
    candidates.find_map(|index| {
        let is_type_macro = is_punct(before(tokens, index, 1), '!') && word(before(tokens, index, 2)).is_some();
        if let Some(body) = block(tokens.get(index)).filter(|_| !is_type_macro) {
            return Some((index, index + 1, body));
        }
        let variable = word(tokens.get(index + 1)).filter(|_| is_punct(tokens.get(index), '$'))?;
        let is_block = template?.is_of_kind(&variable, &["block"]);
        is_block.then(|| (index, index + 2, braced(tokens[index..index + 2].iter().cloned().collect())))
    })
}
