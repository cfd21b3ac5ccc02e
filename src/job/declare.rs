//! Makes all that follows in Rust from the table in `options.rs`.

/// Each entry has three parts:
///
/// - the argument of the SQL function `enqueue`, with the type in which it is sent;
/// - the method that sets it, whose body gives the argument's new value, and may read or clear others through `$job`;
/// - the field of `views::Job` that it is read back into, if it is stored.
///
/// The methods and the fields are expanded in other files, so name a type of your own by its path.
macro_rules! declare_options {
    ($job:ident; $(
        $name:ident: $sent:ty {
            $(#[$doc:meta])*
            fn $method:ident($($parameter:ident: $type:ty),*) $body:block
            $($(#[$field_attribute:meta])* field: $field:ty)?
        }
    )*) => {
        /// Serialises to the object that `enqueue_many` takes. What is unset is left out, and gets its default in SQL.
        #[derive(Clone, Default, Serialize)]
        pub(crate) struct Arguments {
            pub kind: String,
            #[serde(skip_serializing_if = "Option::is_none")]
            payload: Option<Json<Box<RawValue>>>,
            $(
                #[serde(skip_serializing_if = "Option::is_none")]
                $name: Option<$sent>,
            )*
            /// Kept until the job is enqueued, so that building one needs no `?`.
            #[serde(skip)]
            pub(super) problem: Option<String>,
        }

        impl Arguments {
            /// In the order in which `bind` binds them.
            pub(crate) const NAMES: &[&str] = &["kind", "payload", $(stringify!($name)),*];

            /// Binds null for what is unset, which SQL takes for the default.
            pub(crate) fn bind<'q>(&self, query: Query<'q, Postgres, PgArguments>) -> Query<'q, Postgres, PgArguments> {
                query.bind(&self.kind).bind(&self.payload)$(.bind(&self.$name))*
            }

            /// The names of the optional arguments that are set.
            pub(crate) fn given(&self) -> impl Iterator<Item = &'static str> {
                let payload = self.payload.as_ref().map(|_| "payload");
                [payload, $(self.$name.as_ref().map(|_| stringify!($name))),*].into_iter().flatten()
            }

            /// The name and the SQL type of each option that is read back.
            pub(crate) fn stored() -> impl Iterator<Item = (&'static str, PgTypeInfo)> {
                let all = [$((stringify!($name), <$sent as Type<Postgres>>::type_info(), stringify!($($field)?))),*];
                all.into_iter().filter(|(_, _, field)| !field.is_empty()).map(|(name, sql_type, _)| (name, sql_type))
            }
        }

        impl Arguments {$(
            pub(super) fn $method(&mut self, $($parameter: $type),*) {
                let $job = self;
                $job.$name = $body;
            }
        )*}

        /// The methods of `NewJob`.
        macro_rules! builder_methods {
            () => {$(
                $(#[$doc])*
                pub fn $method(mut self, $($parameter: $type),*) -> Self {
                    self.arguments.$method($($parameter),*);
                    self
                }
            )*};
        }
        pub(super) use builder_methods;

        /// The same methods, for the trait `Job`.
        macro_rules! job_methods {
            () => {$(
                $(#[$doc])*
                fn $method(self, $($parameter: $type),*) -> NewJob {
                    NewJob::from(self).$method($($parameter),*)
                }
            )*};
        }
        pub(super) use job_methods;

        /// Calls a macro with the fields that are read back, written as in a struct.
        macro_rules! with_option_fields {
            ($callback:ident) => {
                $callback! { $($($(#[$field_attribute])* $name: $field,)?)* }
            };
        }
        pub(crate) use with_option_fields;
    };
}

pub(super) use declare_options;
