//! Has SeaORM generate the entities under their Rust names, and puts the SQL names back.

use itertools::Itertools;
use sea_orm::sea_query::{ColumnDef, Index, Table, TableCreateStatement};
use sea_orm_codegen::{
    BannerVersion, BigIntegerType, DateTimeCrate, EntityFormat, EntityTransformer,
    EntityWriterContext, WithPrelude, WithSerde,
};
use sea_schema::mysql::def::ForeignKeyInfo;
use syn::{Item, ItemStruct, parse_quote};

use super::{fields::Entity, files::File};
use crate::error::{Error, Result};

/// The files of the folder `entities`.
pub(super) fn render(entities: &[Entity]) -> Result<Vec<File>> {
    let statements = entities.iter().map(|entity| statement(entity, entities)).collect();
    let writer = EntityTransformer::transform(statements).map_err(failed)?;
    let files = writer.generate(&context()).files.into_iter().map(|file| {
        let entity = entities.iter().find(|entity| file.name == format!("{}.rs", entity.module));
        Ok((format!("entities/{}", file.name), finish(&file.content, entity).map_err(failed)?))
    });
    files.collect()
}

fn failed(error: impl std::fmt::Display) -> Error {
    Error::invalid(format_args!("SeaORM could not generate the entities: {error}"))
}

fn context() -> EntityWriterContext {
    let (copy_enums, model_behavior) = (true, true);
    let (as_library, skip_key, skip_hidden, seaography) = (false, false, false, false);
    EntityWriterContext::new(
        EntityFormat::Compact,
        WithPrelude::None,
        WithSerde::None,
        copy_enums,
        DateTimeCrate::Chrono,
        BigIntegerType::I64,
        None,
        as_library,
        skip_key,
        skip_hidden,
        Vec::new(),
        Vec::new(),
        Vec::new(),
        Vec::new(),
        Vec::new(),
        seaography,
        model_behavior,
        BannerVersion::Off,
    )
}

fn statement(entity: &Entity, all: &[Entity]) -> TableCreateStatement {
    let (info, mut table) = (&entity.table.info, Table::create());
    table.table(entity.module.clone());
    for field in &entity.fields {
        let mut column = ColumnDef::new_with_type(field.name.clone(), field.orm_type.clone());
        let alone = [field.column.to_lowercase()];
        if !field.nullable {
            column.not_null();
        }
        if info.primary_key == alone && info.column(&field.column).is_some_and(|c| c.auto_increment)
        {
            column.auto_increment();
        }
        if info.unique_keys.iter().any(|key| *key == alone) {
            column.unique_key();
        }
        table.col(column);
    }
    let mut key = Index::create();
    for field in info.primary_key.iter().filter_map(|column| entity.field(column)) {
        key.col(field.name.clone());
    }
    table.index(key.primary());

    for key in &entity.table.discovered.foreign_keys {
        let rename = |parent: &Entity| {
            Some(ForeignKeyInfo {
                columns: field_names(entity, &key.columns)?,
                referenced_table: parent.module.clone(),
                referenced_columns: field_names(parent, &key.referenced_columns)?,
                ..key.clone()
            })
        };
        let parent = all.iter().find(|parent| parent.table.info.name == key.referenced_table);
        if let Some(key) = parent.and_then(rename) {
            table.foreign_key(&mut key.write());
        }
    }
    table
}

fn field_names(entity: &Entity, columns: &[String]) -> Option<Vec<String>> {
    columns.iter().map(|column| Some(entity.field(column)?.name.clone())).collect()
}

fn finish(source: &str, entity: Option<&Entity>) -> syn::Result<String> {
    let mut items = Vec::new();
    for mut item in syn::parse_file(source)?.items {
        let mut default = None;
        // Through gamenode, so that the game needs no dependency on the same version of SeaORM.
        if item
            == parse_quote!(
                use sea_orm::entity::prelude::*;
            )
        {
            item = parse_quote!(
                use gamenode::sea_orm::{self, entity::prelude::*};
            );
        } else if let (Item::Struct(model), Some(entity)) = (&mut item, entity) {
            restore_names(model, entity);
            default = Some(default_impl(model, entity)?);
        }
        items.extend([item].into_iter().chain(default));
    }
    let print = |item| {
        prettyplease::unparse(&syn::File { shebang: None, attrs: Vec::new(), items: vec![item] })
    };
    Ok(items.into_iter().map(print).join("\n"))
}

fn restore_names(model: &mut ItemStruct, entity: &Entity) {
    let table = &entity.table.info.name;
    model.attrs.retain(|attribute| !attribute.path().is_ident("sea_orm"));
    model.attrs.push(parse_quote!(#[sea_orm(table_name = #table)]));
    for (generated, field) in model.fields.iter_mut().zip(&entity.fields) {
        let column = &field.column;
        if *column != field.name {
            generated.attrs.push(parse_quote!(#[sea_orm(column_name = #column)]));
        }
    }
}

fn default_impl(model: &ItemStruct, entity: &Entity) -> syn::Result<Item> {
    let names = model.fields.iter().flat_map(|field| &field.ident);
    let values =
        names.zip(&entity.fields).map(|(name, field)| format!("{name}: {}", field.default));
    syn::parse_str(&format!(
        "#[allow(clippy::derivable_impls)] \
         impl Default for Model {{ fn default() -> Self {{ Self {{ {} }} }} }}",
        values.format(",")
    ))
}
